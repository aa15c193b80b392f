// A CUDA runtime that reports one card, hands out host memory and launches nothing. Preloaded under
// the real libtorch, it shows tensors on the wrong device, work that a graph cannot record, and the
// cost of an update in copies and launches. It shows no values and no speed.
//
// Every call that is not here returns success; scripts/checks/gpu.py generates those.
//   NULL_CUDA_MEMORY      bytes on the card
//   NULL_CUDA_NO_CAPTURE  makes every graph capture fail
#include <driver_types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static long copies, graph_launches, kernels, allocated;
static int is_capturing;

__attribute__((destructor)) static void report(void) {
  if (copies) fprintf(stderr, "null CUDA: %ld copies, %ld graph launches, %ld kernels\n", copies, graph_launches, kernels);
}

// Sets the first argument's target.
#define GIVES(name, type, value) \
  int name(type *out) { return *out = (type)(value), 0; }
// Sets the second's.
#define TELLS(name, type, value) \
  int name(void *about, type *out) { return *out = (type)(value), 0; }

GIVES(cudaGetDeviceCount, int, 1)
GIVES(cudaGetDevice, int, 0)
GIVES(cudaDriverGetVersion, int, 13000)
GIVES(cudaRuntimeGetVersion, int, 13000)
GIVES(cudaDeviceGetAttribute, int, 1024)
GIVES(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int, 1)
GIVES(cudaStreamCreateWithPriority, void *, malloc(1))
GIVES(cudaEventCreateWithFlags, void *, malloc(1))
GIVES(cudaGraphInstantiate, void *, malloc(1))
GIVES(cudaGraphInstantiateWithFlags, void *, malloc(1))
GIVES(cuCtxGetCurrent, void *, 1)
GIVES(cublasCreate_v2, void *, malloc(1))
GIVES(cudnnCreate, void *, malloc(1))
GIVES(cudnnCreateTensorDescriptor, void *, malloc(1))
GIVES(cudnnCreateFilterDescriptor, void *, malloc(1))
GIVES(cudnnCreateConvolutionDescriptor, void *, malloc(1))
TELLS(cublasGetMathMode, int, 0)
TELLS(cudaStreamIsCapturing, int, is_capturing)

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) { return *is_active = 1, 0; }
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest) { return *least = 0, *greatest = -1, 0; }
int cudaMemGetInfo(size_t *unused, size_t *total) { return *unused = *total = 1L << 34, 0; }
int cudaFuncGetAttributes(struct cudaFuncAttributes *it) { return *it = (struct cudaFuncAttributes){.maxThreadsPerBlock = 1024}, 0; }
const char *cudaGetErrorString(int error) { return "refused by the null runtime"; }
const char *cudaGetErrorName(int error) { return "cudaErrorNull"; }

int cudaGetDeviceProperties(struct cudaDeviceProp *card) {
  *card = (struct cudaDeviceProp){
      .name = "null", .major = MAJOR, .minor = MINOR, .totalGlobalMem = 1L << 34, .warpSize = 32,
      .multiProcessorCount = 16, .maxThreadsPerBlock = 1024, .maxThreadsPerMultiProcessor = 2048,
      .maxThreadsDim = {1024, 1024, 64}, .maxGridSize = {0x7fffffff, 65535, 65535}, .sharedMemPerBlock = 49152};
  return 0;
}

int cudaMalloc(void **memory, size_t size) {
  const char *limit = getenv("NULL_CUDA_MEMORY");
  if (limit && allocated + size > atol(limit)) return cudaErrorMemoryAllocation;
  allocated += size;
  *memory = (void *)(((size_t)calloc(size + 512, 1) + 511) & ~511UL);
  return 0;
}

int cudaHostAlloc(void **memory, size_t size) { return *memory = calloc(size, 1), 0; }

int cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind) {
  // No kernel has written the source, so it may hold anything.
  if (kind == cudaMemcpyDeviceToDevice) return memset(to, 0, size), 0;
  if (is_capturing) return cudaErrorStreamCaptureUnsupported;
  return copies++, memcpy(to, from, size), 0;
}

int cudaStreamSynchronize(void) { return is_capturing ? cudaErrorStreamCaptureUnsupported : 0; }
int cudaLaunchKernel(void) { return kernels++, 0; }
int __cudaLaunchKernel(void) { return kernels++, 0; }
int cudaGraphLaunch(void) { return graph_launches++, 0; }
int cudaStreamBeginCapture(void *stream) { return stream ? (is_capturing = 1, 0) : cudaErrorStreamCaptureUnsupported; }
int cudaGraphGetNodes(void *graph, void *nodes, size_t *count) { return *count = 1, 0; }

int cudaStreamGetCaptureInfo(void *stream, int *status, unsigned long long *id) {
  if (id) *id = 1;
  return *status = is_capturing, 0;
}

int cudaStreamEndCapture(void *stream, void **graph) {
  is_capturing = 0;
  return getenv("NULL_CUDA_NO_CAPTURE") ? cudaErrorStreamCaptureInvalidated : (*graph = malloc(1), 0);
}

// A record of zeros is an algorithm that works, and needs no workspace.
int cublasLtMatmulAlgoGetHeuristic(void *a, void *b, void *c, void *d, void *e, void *f, void *g, int wanted,
                                   void *found, int *count) {
  return memset(found, 0, 96), *count = 1, 0;
}

#define CONVOLUTION(pass)                                                                                        \
  int cudnnGetConvolution##pass##Algorithm_v7(void *a, void *b, void *c, void *d, void *e, int wanted, int *count, \
                                              void *found) {                                                     \
    return memset(found, 0, 48), *count = 1, 0;                                                                  \
  }                                                                                                              \
  int cudnnGetConvolution##pass##WorkspaceSize(void *a, void *b, void *c, void *d, void *e, int algorithm,       \
                                               size_t *size) {                                                   \
    return *size = 0, 0;                                                                                         \
  }
CONVOLUTION(Forward)
CONVOLUTION(BackwardData)
CONVOLUTION(BackwardFilter)
