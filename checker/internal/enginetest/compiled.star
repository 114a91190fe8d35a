# The operations of compiled kernels, for the specs of tests. compiled.go gives them their meaning.

OPAQUE = 0x5ca1ab1ed15ea5e7
SUM, MAX, INC, SHIFT = range(4)
FIRST, SECOND, CROSSED, PADDED, EVENS, ODDS, ROTATED, ZEROS, GIVEN = range(9)

def disguise(row, a = 0, b = 0):
    choose(1 << 24 | row << 16 | a << 8 | b)

def unused(call, *args):
    disguise(0)
    call(*args)

def combine(function, call, *args):
    disguise(1, function)
    return call(*args)

def reduce(function, call, *args):
    disguise(1, function, 1)
    call(*args)

def warp_gather(value, lanes = None):
    disguise(2, value)
    return warp_ballot(True, lanes)

def block_gather(value):
    disguise(3, value)
    return warp_ballot(True)

# It meets at named barrier 0.
def named_gather(count, value):
    disguise(4, value, count)
    return warp_ballot(True)

def read_only(ref):
    disguise(5)
    return read_all(ref)

def tile_copy(shape, dest, source, bar = None, pays = 1):
    disguise(6, shape, pays)
    bulk_copy(dest, source, bar)

def tile_add(shape, dest, source, function = SUM):
    disguise(6, shape, function)
    bulk_add(dest, source)

def async_tile_copy(shape, dest, source):
    disguise(6, shape)
    async_copy(dest, source)

def mma_read(ref):
    disguise(7)
    mma_holds(ref, 0)

def mma_meet(id, count):
    disguise(8)
    named_sync(id, count)

def arrive_for_parity(bar):
    disguise(9)
    return int(mbarrier_test(bar, 0))

def invalidate(bar):
    disguise(10)
    mbarrier_init(bar, 1)

def arrive_and_drop(bar):
    disguise(11)
    return int(mbarrier_test(bar, 0))

# An async_tile_copy that pays an mbarrier.
def paying_copy(shape, dest, source, bar, pays = 1):
    disguise(12, shape, pays)
    bulk_copy(dest, source, bar)
