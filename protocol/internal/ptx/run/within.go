package run

// These implement heap.OpaqueLoader, which lets a proof follow the words of a wide poll apart.

func (brief) LoadsOpaque()  {}
func (queued) LoadsOpaque() {}
