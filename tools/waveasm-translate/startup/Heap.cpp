// The command's allocator. A compile lasts milliseconds and makes tens of thousands of small
// blocks, so page faults and glibc's bookkeeping would be a fifth of it. Blocks come from huge
// pages and return to per-thread lists by size. The linker sends this program's calls here with
// --wrap; blocks of libraries loaded at run time, and what does not fit, stay with glibc.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <sys/mman.h>
#include <utility>

extern "C" {
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *block);
}

namespace {

constexpr size_t kHugePage = size_t(2) << 20, kRegionBytes = 256 * kHugePage;
/// The region is handed out in spans of whole units: pages of small blocks, and large blocks.
constexpr size_t kUnit = kHugePage / 16, kPageBytes = 4 * kUnit;
constexpr size_t kLargestBlock = 2 * kUnit, kLongestRun = kHugePage / 16, kAlignment = 16;

/// Stands before each block. A large block has class 0.
struct Header {
  uint32_t sizeClass, capacity;
};

/// Sizes with their header: every multiple of 16 up to 512, and then four to each doubling.
constexpr Header classify(size_t size) {
  size_t last = size + sizeof(Header) - 1;
  unsigned shift = last < 512 ? 4 : std::bit_width(last) - 3;
  size_t steps = (last >> shift) + 1;
  return {uint32_t(last < 512 ? steps : steps + 4 * size_t(shift)),
          uint32_t((steps << shift) - sizeof(Header))};
}
static_assert(classify(504).sizeClass < classify(505).sizeClass);

/// Blocks of one size are cut from runs of their own. A long kernel's ops then lie side by side,
/// and the processor fetches them ahead of a walk; with other blocks between them it does not.
struct SizeClass {
  void *freeBlocks;
  char *next;
  uint32_t blocksLeft, blocksMade;
};

struct ThreadHeap {
  char *next, *end;
  SizeClass classes[classify(kLargestBlock).sizeClass + 1];
};
constinit thread_local ThreadHeap heap = {};

/// Set before any thread starts. Until then, or if the system refuses, glibc serves everything.
constinit char *region = nullptr;
constinit size_t regionBytes = 0;
constinit std::array<bool, kRegionBytes / kUnit> isTaken = {};
constinit std::mutex spanLock;

__attribute__((constructor(101))) void reserveRegion() {
  void *start = mmap(nullptr, kRegionBytes + kHugePage, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED)
    return;
  region = static_cast<char *>(start) + -reinterpret_cast<uintptr_t>(start) % kHugePage;
  regionBytes = kRegionBytes;
  madvise(region, regionBytes, MADV_HUGEPAGE);
}

bool isOurs(void *block) {
  return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(region) < regionBytes;
}
Header &headerOf(void *block) { return static_cast<Header *>(block)[-1]; }

size_t unitsFor(size_t bytes) { return (bytes + kUnit - 1) / kUnit; }

/// The first free span that is long enough, so that the tables of one stage serve the next.
char *takeSpan(size_t bytes) {
  std::lock_guard lock(spanLock);
  auto first = std::search_n(isTaken.begin(), isTaken.end(), unitsFor(bytes), false);
  if (!region || first == isTaken.end())
    return nullptr;
  std::fill_n(first, unitsFor(bytes), true);
  return region + (first - isTaken.begin()) * kUnit;
}

bool takePage() {
  char *page = takeSpan(kPageBytes);
  if (!page)
    return false;
  // A page that follows this thread's last one continues it.
  if (page != heap.end)
    heap.next = page + kAlignment - sizeof(Header);
  heap.end = page + kPageBytes;
  return true;
}

/// Runs grow with the use of their size, so that a small compile stays within one page.
bool startRun(SizeClass &own, size_t blockBytes) {
  if (size_t(heap.end - heap.next) < blockBytes && !takePage())
    return false;
  size_t room = std::min<size_t>(heap.end - heap.next, kLongestRun);
  own.blocksLeft = std::max<size_t>(std::min<size_t>(own.blocksMade / 2, room / blockBytes), 1);
  own.blocksMade += own.blocksLeft;
  own.next = std::exchange(heap.next, heap.next + own.blocksLeft * blockBytes);
  return true;
}

void *takeLargeBlock(size_t size) {
  char *span = size < kRegionBytes ? takeSpan(size + kAlignment) : nullptr;
  if (!span)
    return __real_malloc(size);
  headerOf(span + kAlignment) = {0, uint32_t(size)};
  return span + kAlignment;
}

void freeLargeBlock(void *block) {
  std::lock_guard lock(spanLock);
  std::fill_n(&isTaken[(static_cast<char *>(block) - region) / kUnit],
              unitsFor(headerOf(block).capacity + kAlignment), false);
}

} // namespace

extern "C" {

void *__wrap_malloc(size_t size) {
  if (size > kLargestBlock)
    return takeLargeBlock(size);
  Header header = classify(size);
  SizeClass &own = heap.classes[header.sizeClass];
  if (void *block = own.freeBlocks) {
    std::memcpy(&own.freeBlocks, block, sizeof block);
    __builtin_prefetch(own.freeBlocks);
    return block;
  }
  size_t bytes = header.capacity + sizeof(Header);
  if (!own.blocksLeft && !startRun(own, bytes))
    return __real_malloc(size);
  --own.blocksLeft;
  void *block = std::exchange(own.next, own.next + bytes) + sizeof(Header);
  __builtin_prefetch(own.next + 4 * bytes);
  headerOf(block) = header;
  return block;
}

void __wrap_free(void *block) {
  if (!isOurs(block)) {
    if (block)
      __real_free(block);
    return;
  }
  if (!headerOf(block).sizeClass)
    return freeLargeBlock(block);
  void *&list = heap.classes[headerOf(block).sizeClass].freeBlocks;
  std::memcpy(block, &list, sizeof list);
  list = block;
}

void *__wrap_calloc(size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    return __real_calloc(count, size);
  void *block = __wrap_malloc(bytes);
  return block ? std::memset(block, 0, bytes) : nullptr;
}

void *__wrap_realloc(void *block, size_t size) {
  if (!isOurs(block))
    return block ? __real_realloc(block, size) : __wrap_malloc(size);
  size_t capacity = headerOf(block).capacity;
  if (size <= capacity)
    return block;
  void *larger = __wrap_malloc(size);
  if (larger) {
    std::memcpy(larger, block, capacity);
    __wrap_free(block);
  }
  return larger;
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  return alignment <= kAlignment ? __wrap_malloc(size) : __real_aligned_alloc(alignment, size);
}

} // extern "C"
