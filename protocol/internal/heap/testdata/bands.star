"""What the host and other kernels do to the words of bundles. A case whose name ends in _apart cannot keep any."""

HOW = param("how", "")
world(pes = 1, memory = param("memory", "practical"), loading = "eager")

N = 192
ALL = list(range(N))
SENT = [word for t in ALL for word in (t, 1)]
send = kernel("bands.ptx", "send")
receive = kernel("bands.ptx", "receive")
lines = tensor("lines", 2 * N, "u32", init = SENT if HOW.endswith("filled") else 0, flags = HOW == "declared")
source = tensor("source", N, "u32", init = ANY if HOW == "opaque" else [ANY if t % 2 and HOW == "half_opaque" else t for t in ALL])
spare = tensor("spare", 2 * N, "u32")
out = tensor("out", N, "u32")

def sending(threads = 64, stream = 0):
    launch(send, (lines, source), blocks = N // threads, threads = threads, stream = stream)

def receiving(threads = 64):
    launch(receive, (lines, out), blocks = N // threads, threads = threads)

def main():
    if HOW == "other_blocks":
        sending(96, stream = 1)
        receiving()
    elif HOW == "filled":
        receiving()
    elif HOW in ["sometimes", "sometimes_filled"]:
        launch(send, (spare, source), threads = 64)
        if choose(2) == 0:
            return
        launch(send, (lines, source), blocks = 1, threads = 64)
        stream_sync()
        check(read(lines[2 * 50]) == 50 and read(lines[2 * 100]) == (100 if HOW == "sometimes_filled" else 0))
        check(HOW == "sometimes_filled", "found")
        return
    elif HOW == "rewritten":
        sending()
        stream_sync()
        check(read_all(lines) == SENT and read(lines[77]) == 1 and read(lines.view("u8")[8 * 99]) == 99)
        write(lines, 0)
        check(holds(lines, 0) and not holds(lines, 1))
        write(lines[2 * 150], 9)
        check(not holds(lines, 0))
        write(lines, SENT)
        receiving()
    elif HOW == "cleared_early":
        sending()
        write(lines, 0)
        return
    elif HOW == "waited_for":
        sending(stream = 1)
        while atomic_load(lines[2 * 100 + 1]) == 0:
            pass
        check(read(lines[2 * 100]) == 100)
        read(lines[2 * 101])
        return
    elif HOW in ["opaque", "half_opaque"]:
        sending()
        stream_sync()
        value = read(lines[2 * 100])
        check(HOW == "opaque" or value == 100)
        return
    else:
        sending(stream = 1)
        receiving()
    stream_sync()
    check(read_all(out) == ALL)

case("side_by_side")
case("declared", how = "declared")
case("torn", memory = "ptx", expect = "assertion")
case("other_blocks", how = "other_blocks")
case("rewritten", how = "rewritten")
case("rewritten_word_by_word", how = "rewritten", memory = "ptx")
case("cleared_early", how = "cleared_early", expect = "race")
case("one_line_is_waited_for", how = "waited_for", expect = "race", match = "lines[202")
case("filled_apart", how = "filled")
case("opaque", how = "opaque")
case("half_opaque_apart", how = "half_opaque")
case("only_some_executions_have_a_band", how = "sometimes", expect = "assertion", match = "found")
case("which_may_not_start_alike_apart", how = "sometimes_filled")
