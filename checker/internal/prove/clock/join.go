package clock

// Join returns the latest time of each slot among the clocks and the points, whose slots must ascend.
func (s *Space) Join(clocks []*Clock, points []Point) *Clock {
	s.inputs = s.inputs[:0]
	for _, c := range clocks {
		s.push(0, c)
	}
	return s.join(s.height, 0, 0, points)
}

// recentInputs is how far back a join looks for a repeated input, and how many inputs it tries as its result.
const recentInputs = 3

func (s *Space) push(frame int, c *Clock) {
	if c == nil {
		return
	}
	for i := len(s.inputs) - 1; i >= max(frame, len(s.inputs)-recentInputs); i-- {
		if s.inputs[i] == c {
			return
		}
	}
	s.inputs = append(s.inputs, c)
}

// oldestUnder returns the time before which the parts of clocks can be left out under a node. Points in all its slots may
// outdo a clock by themselves, as they do in an all-to-all.
func (s *Space) oldestUnder(height int, points []Point) int32 {
	if len(points) < int(width(height)) {
		return s.Oldest
	}
	earliest := points[0].Time
	for _, p := range points {
		earliest = min(earliest, p.Time)
	}
	return max(s.Oldest, earliest+1)
}

// before returns the first points, up to a slot, and the rest.
func before(points []Point, end int32) (first, rest []Point) {
	count := 0
	for count < len(points) && points[count].Slot < end {
		count++
	}
	return points[:count], points[count:]
}

// join combines the inputs from frame on, for the slots under one node.
func (s *Space) join(height int, first int32, frame int, points []Point) *Clock {
	in, oldest := s.inputs[frame:], s.oldestUnder(height, points)
	var kept int
	var newest int32
	for _, c := range in {
		if c.newest >= oldest {
			in[kept], kept, newest = c, kept+1, max(newest, c.newest)
		} else if c.newest < s.Oldest {
			s.Forgotten++
		}
	}
	switch in = in[:kept]; {
	case len(points) == 0 && kept == 0:
		return nil
	case len(points) == 0 && kept == 1:
		return in[0]
	}
	last := &s.lastNodes[(uint32(first)>>(leafBits+innerBits*height)+uint32(height)*(places/4))%places]
	like := [recentInputs + 1]*Clock{recentInputs: *last}
	copy(like[:recentInputs], in)
	if height == 1 {
		var made twig
		s.joinTwigs(&made, first, in, points)
		*last = made.clock(like[:]...)
		return *last
	}
	for _, p := range points {
		newest = max(newest, p.Time)
	}
	var children [innerSize]*Clock
	top, step := len(s.inputs), width(height-1)
	for i := range children {
		var within []Point
		within, points = before(points, first+step)
		if shared, alike := sharedChild(in, i); alike && len(within) == 0 {
			children[i] = shared
		} else {
			for _, c := range in {
				s.push(top, c.children[i])
			}
			children[i] = s.join(height-1, first, top, within)
			s.inputs = s.inputs[:top]
		}
		first += step
	}
	*last = inner(&children, newest, like[:]...)
	return *last
}

func sharedChild(clocks []*Clock, i int) (shared *Clock, alike bool) {
	if len(clocks) == 0 {
		return nil, true
	}
	shared = clocks[0].children[i]
	for _, c := range clocks[1:] {
		if c.children[i] != shared {
			return nil, false
		}
	}
	return shared, true
}

func (s *Space) joinTwigs(made *twig, first int32, in []*Clock, points []Point) {
	var differ [innerSize]bool
	if len(in) > 0 {
		*made = *in[0].twig
		for _, c := range in[1:] {
			for i, l := range &c.twig.leaves {
				differ[i] = differ[i] || l != made.leaves[i]
			}
		}
	}
	for i := range differ {
		var within []Point
		if first += leafSize; len(points) > 0 {
			within, points = before(points, first)
		}
		if differ[i] || len(within) > 0 {
			s.joinLeaves(made, i, first-leafSize, in, within)
		}
	}
}

func (s *Space) joinLeaves(made *twig, i int, first int32, in []*Clock, points []Point) {
	var like [recentInputs + 1]*leaf
	var times leaf
	var previous *leaf
	var newest int32
	count, oldest := 0, s.oldestUnder(0, points)
	for _, c := range in {
		switch l := c.twig.leaves[i]; {
		case l == nil || l == previous || l == like[0]:
		case c.twig.newest[i] >= oldest:
			if count == 1 {
				times = *previous
			}
			if count > 0 {
				times.raise(l)
			}
			like[min(count, recentInputs-1)], previous, newest = l, l, max(newest, c.twig.newest[i])
			count++
		case c.twig.newest[i] < s.Oldest:
			s.Forgotten++
		}
	}
	if count <= 1 && len(points) == 0 {
		made.leaves[i], made.newest[i] = previous, newest
		return
	}
	if count == 1 {
		times = *previous
	}
	for _, p := range points {
		times[p.Slot-first], newest = max(times[p.Slot-first], p.Time), max(newest, p.Time)
	}
	last := &s.lastLeaves[uint32(first)/leafSize%places]
	like[recentInputs] = *last
	*last = times.among(like[:])
	made.leaves[i], made.newest[i] = *last, newest
}

func (l *leaf) raise(to *leaf) {
	for i := 0; i < leafSize; i += 4 {
		l[i], l[i+1], l[i+2], l[i+3] = max(l[i], to[i]), max(l[i+1], to[i+1]), max(l[i+2], to[i+2]), max(l[i+3], to[i+3])
	}
}
