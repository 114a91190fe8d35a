"""A bulk store from shared memory. It needs a proxy fence after the threads' writes, and a wait before they write again."""

TILES = param("tiles", 2)
FENCE = param("fence", True)

bulk_store = kernel("bulk_store.cu", "bulk_store<1>" if param("leaves_one_pending", False) else "bulk_store<0>")
source = tensor("source", TILES * 64, init = 21)
out = tensor("out", TILES * 64)

def main():
    launch(bulk_store, (source, out, TILES, FENCE), threads = 64)

def finish():
    check(holds(out, 42), "wrong tiles")

case("correct")
case("no_proxy_fence", fence = False, expect = "race", match = "tile")
case("leaves_one_pending", leaves_one_pending = True, expect = "race", match = "tile")
