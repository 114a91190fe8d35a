package heap

import "github.com/fencepost/fencepost/protocol"

// NeedWideWord is called before an atomic of 16 bytes. If it does not fail, they are one word of flags.
func (l *Layout) NeedWideWord(of *Region, start int64) *protocol.Failure {
	l.lock()
	defer l.unlock()
	return l.needWord(l.regions[of.index], word{start, widestWord, true})
}
