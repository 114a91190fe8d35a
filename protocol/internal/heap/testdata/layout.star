"""What a layout learns, with the verdict of each case."""

HOW = param("how", "")
world(pes = 1, memory = param("memory", "practical"))

k = {name: kernel("kernels.ptx", name) for name in ["count", "copy_cached", "count_and_copy_cached", "pair", "bytes"]}
words = tensor("words", 4, "u32")
floats = tensor("floats", 2, "f32", init = [1.5, ANY])

def late_flag():
    if choose(2):
        atomic_store(words[0], 1)

def main():
    if HOW == "counted":
        launch(k["count"], (words,), threads = 3)
        launch(k["copy_cached"], (words,), threads = 1)
        stream_sync()
        check(read(words[1]) == 3)
    elif HOW == "counted_beside":
        launch(k["count"], (words,), threads = 1, stream = 1)
        launch(k["copy_cached"], (words,), threads = 1, stream = 2)
    elif HOW == "counted_within":
        launch(k["count_and_copy_cached"], (words,), threads = 1)
    elif HOW == "pair":
        launch(k["pair"], (words,), threads = 2)
    elif HOW == "bytes":
        write(words, 0xffffffff)
        launch(k["bytes"], (words,), threads = 6)
        stream_sync()
        check(read_all(words[:3]) == [0x03020100, 0xffff0504, 0xffffffff])
    elif HOW == "flag_then_data":
        write(words.view("u64")[0], 0x500000007)
        atomic_add(words[0], 1)
        check(read(words.view("u64")[0]) == 0x500000008)
        copy(words[2:], words[:2])
        check(read_all(words) == [8, 5, 8, 5])
    elif HOW == "late_flag":
        thread = spawn(late_flag)
        atomic_load(words[0])
        join(thread)
    elif HOW == "beside_opaque":
        check(read(floats[0]) == 1.5)
        check(read(floats.view("u16")[1]) == 0x3fc0)
    else:
        check(read(floats.view("u8")[5]) == 0)

case("the_next_kernel_reads_counts_through_the_cache", how = "counted")
case("another_stream_does", how = "counted_beside", expect = "race")
case("a_vector_is_one_word_in_practice", how = "pair")
case("and_several_by_the_manual", how = "pair", memory = "ptx", expect = "assertion")
case("bytes_make_the_grain_finer", how = "bytes")
case("one_access_spans_flags_and_data", how = "flag_then_data")
case("only_some_executions_make_a_flag", how = "late_flag")
case("a_value_beside_an_opaque_one", how = "beside_opaque")
