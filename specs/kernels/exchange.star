"""Two GPUs swap tiles. The kernel has no fence between its stores and its flag."""
world(pes = 2)
exchange = kernel("exchange.cu")
inbox, flag, out = tensor("inbox", 128), tensor("flag"), tensor("out", 128)

def main():
    peer = 1 - my_pe()
    launch(exchange, (inbox.on(peer), flag.on(peer), inbox, flag, out), threads = 128)

case("missing_fence", expect = "race")
