package parse

import "testing"

func TestCommentsSayWhereTritonInlinedAPlace(t *testing.T) {
	files := "\n.file 1 \"src/ring.py\"\n.file 2 \"shmem.py\"\n.file 3 \"a/core.py\"\n.file 4 \"b/core.py\"\n"
	entry := &Location{File: 1, Line: 41, Column: 65}
	for comment, want := range map[string]*Location{
		"shmem.py:34:33":                                                         nil,
		"shmem.py:34:33 @[ ring.py:41:65 ]":                                      entry,
		"shmem.py:34:33 @[ shmem.py:26:11 @[ ring.py:41:65 ] ]":                  {File: 2, Line: 26, Column: 11, InlinedAt: entry},
		"shmem.py:34:33 @[ core.py:1:2 @[ unnamed.py:3:4 @[ ring.py:41:65 ] ] ]": entry,
		"shmem.py:34:33 @[ ring.py ]":                                            nil,
	} {
		module := mustParse(t, inKernel(".loc 2 34 33 // "+comment+"\nret; // @[ ring.py:1:1 ]")+files)
		same(t, comment, module.Functions[0].Body.Statements[0].(*Instruction).Source.InlinedAt, want)
	}
}
