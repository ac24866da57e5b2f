// A simulated QAT device, for tests only: zlib behind the qatlib calls that
// QATzip makes. Preloaded, it takes the real QATzip down its hardware path. It
// shows how QATzip and kpress treat each other, and nothing about silicon.
//
// As on a device, a job is only queued when submitted, and its buffers are read
// and written later, when its instance is polled.

#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <qat/cpa.h>
#include <qat/cpa_dc.h>
#include <qat/icp_sal_poll.h>
#include <qat/icp_sal_user.h>

enum { INSTANCES = 4, RING = 64, PAGE = 4096 };

// simulator_test.go mirrors enum fault and struct panel.
enum fault {
	HEALTHY,
	NO_START,      // qatlib does not start
	NO_INSTANCES,  // it starts, without a compression instance
	NO_MEMORY,     // memory cannot be pinned
	RING_FULL,     // every submission is told to retry
	FAILED_JOB,    // jobs end with an error
	FAILED_POLL,   // polling fails, and leaves the job to be answered later
	WRONG_DEFLATE, // compression alters a byte, and reports the right checksum
	WRONG_INFLATE, // decompression does the same
	WRONG_INPUT,   // compression reads an altered byte, as its checksum shows
	VANISHED,      // the heartbeat stops, and queued jobs fail
	HUNG,          // nothing is answered
};

// The panel is mapped from the file named by KPRESS_QATSIM_PANEL, so that a test
// can set faults and read counters.
struct panel {
	_Atomic int64_t fault;
	_Atomic int64_t queued;   // jobs not yet answered
	_Atomic int64_t deflated; // bytes compressed
	_Atomic int64_t inflated; // bytes produced by decompression
	_Atomic int64_t survey;   // set it to have the next two filled in; then cleared
	_Atomic int64_t heap;     // bytes in use on the C heap
	_Atomic int64_t keys;     // pthread keys still free
};

static struct panel unwatched, *panel = &unwatched;

struct job {
	bool compress, final;
	CpaFlatBuffer src, dst;
	CpaDcRqResults *results;
	CpaDcCallbackFn done;
	void *tag;
};

// QATzip locks an instance for the length of a call, so this needs no lock.
static struct instance {
	struct job ring[RING];
	unsigned head, tail;
	z_stream deflater, inflater;
	CpaDcInstanceNotificationCbFunc notify;
	void *notify_tag;
} instances[INSTANCES];

// Start-up.

CpaBoolean icp_sal_userIsQatAvailable(void) { return CPA_TRUE; }

CpaStatus icp_sal_userStartMultiProcess(const char *name, CpaBoolean limit) {
	const char *path = getenv("KPRESS_QATSIM_PANEL");
	if (path != NULL && panel == &unwatched) {
		int fd = open(path, O_RDWR);
		panel = mmap(NULL, sizeof *panel, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		if (panel == MAP_FAILED)
			abort();
		close(fd);
	}
	while (panel->fault == HUNG)
		usleep(1000);
	return panel->fault == NO_START ? CPA_STATUS_FAIL : CPA_STATUS_SUCCESS;
}

CpaStatus icp_sal_userStop(void) { return CPA_STATUS_SUCCESS; }

CpaStatus cpaDcGetNumInstances(Cpa16U *n) {
	*n = panel->fault == NO_INSTANCES ? 0 : INSTANCES;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcGetInstances(Cpa16U n, CpaInstanceHandle *handles) {
	for (int i = 0; i < n; i++)
		handles[i] = &instances[i];
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcInstanceGetInfo2(const CpaInstanceHandle h, CpaInstanceInfo2 *info) {
	// QATzip copies through pinned buffers for the odd instances. The even ones
	// have shared virtual memory, and work on the buffers of QATzip's caller.
	*info = (CpaInstanceInfo2){.requiresPhysicallyContiguousMemory = ((struct instance *)h - instances) % 2};
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcQueryCapabilities(CpaInstanceHandle h, CpaDcInstanceCapabilities *can) {
	*can = (CpaDcInstanceCapabilities){
		.statelessDeflateCompression = CPA_TRUE,
		.statelessDeflateDecompression = CPA_TRUE,
		.checksumCRC32 = CPA_TRUE,
		.dynamicHuffman = CPA_TRUE,
		.compressAndVerify = CPA_TRUE,
	};
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcInstanceSetNotificationCb(const CpaInstanceHandle h, const CpaDcInstanceNotificationCbFunc notify, void *tag) {
	struct instance *in = h;
	in->notify = notify;
	in->notify_tag = tag;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcBufferListGetMetaSize(const CpaInstanceHandle h, Cpa32U buffers, Cpa32U *size) {
	*size = 0;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcGetNumIntermediateBuffers(CpaInstanceHandle h, Cpa16U *n) {
	*n = 0;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcSetAddressTranslation(const CpaInstanceHandle h, CpaVirtualToPhysical f) { return CPA_STATUS_SUCCESS; }

CpaStatus cpaDcStartInstance(CpaInstanceHandle h, Cpa16U n, CpaBufferList **buffers) {
	struct instance *in = h;
	bool ok = deflateInit2(&in->deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
		  inflateInit2(&in->inflater, -MAX_WBITS) == Z_OK;
	return ok ? CPA_STATUS_SUCCESS : CPA_STATUS_FAIL;
}

CpaStatus cpaDcStopInstance(CpaInstanceHandle h) { return CPA_STATUS_SUCCESS; }

// A session holds nothing but its callback.

CpaStatus cpaDcGetSessionSize(CpaInstanceHandle h, CpaDcSessionSetupData *setup, Cpa32U *size, Cpa32U *context) {
	*size = sizeof(CpaDcCallbackFn);
	*context = 0;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcInitSession(CpaInstanceHandle h, CpaDcSessionHandle session, CpaDcSessionSetupData *setup, CpaBufferList *context, CpaDcCallbackFn done) {
	if (setup->compType != CPA_DC_DEFLATE || setup->checksum != CPA_DC_CRC32)
		return CPA_STATUS_UNSUPPORTED;
	*(CpaDcCallbackFn *)session = done;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcRemoveSession(const CpaInstanceHandle h, CpaDcSessionHandle session) { return CPA_STATUS_SUCCESS; }

// Pinned memory. QATzip remembers it by page and never forgets, so it gets whole
// pages that are never reused.

void *qaeMemAllocNUMA(size_t size, int node, size_t alignment) {
	if (panel->fault == NO_MEMORY)
		return NULL;
	void *p = mmap(NULL, size + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return p == MAP_FAILED ? NULL : p;
}

void qaeMemFreeNUMA(void **p) { *p = NULL; }

// Jobs.

static CpaStatus submit(struct instance *in, struct job job) {
	if (panel->fault == VANISHED)
		return CPA_STATUS_RESTARTING;
	if (panel->fault == RING_FULL || in->tail - in->head == RING)
		return CPA_STATUS_RETRY;
	in->ring[in->tail++ % RING] = job;
	panel->queued++;
	return CPA_STATUS_SUCCESS;
}

CpaStatus cpaDcCompressData2(CpaInstanceHandle h, CpaDcSessionHandle session, CpaBufferList *src, CpaBufferList *dst, CpaDcOpData *op, CpaDcRqResults *results, void *tag) {
	return submit(h, (struct job){true, op->flushFlag == CPA_DC_FLUSH_FINAL, *src->pBuffers, *dst->pBuffers, results, *(CpaDcCallbackFn *)session, tag});
}

CpaStatus cpaDcDecompressData(CpaInstanceHandle h, CpaDcSessionHandle session, CpaBufferList *src, CpaBufferList *dst, CpaDcRqResults *results, CpaDcFlush flush, void *tag) {
	return submit(h, (struct job){false, true, *src->pBuffers, *dst->pBuffers, results, *(CpaDcCallbackFn *)session, tag});
}

static void aim(z_stream *z, const struct job *job) {
	z->next_in = job->src.pData;
	z->avail_in = job->src.dataLenInBytes;
	z->next_out = job->dst.pData;
	z->avail_out = job->dst.dataLenInBytes;
}

static CpaDcReqStatus run_deflate(z_stream *z, const struct job *job, enum fault fault) {
	bool wrong = fault == WRONG_DEFLATE || fault == WRONG_INPUT;
	deflateReset(z);
	aim(z, job);
	if (wrong)
		job->src.pData[0] ^= 1;
	int rc = deflate(z, job->final ? Z_FINISH : Z_FULL_FLUSH);
	if (fault == WRONG_DEFLATE)
		job->src.pData[0] ^= 1;
	if (job->final ? rc != Z_STREAM_END : z->avail_out == 0)
		return CPA_DC_OVERFLOW;
	job->results->checksum = crc32(0, job->src.pData, z->total_in);
	panel->deflated += z->total_in;
	return CPA_DC_OK;
}

static CpaDcReqStatus run_inflate(z_stream *z, const struct job *job, bool wrong) {
	inflateReset(z);
	aim(z, job);
	int rc = inflate(z, Z_FINISH);
	if (rc == Z_DATA_ERROR)
		return CPA_DC_INVALID_CODE;
	if (rc != Z_STREAM_END)
		return z->avail_out == 0 ? CPA_DC_OVERFLOW : CPA_DC_INCOMPLETE_FILE_ERR;
	job->results->checksum = crc32(0, job->dst.pData, z->total_out);
	if (wrong && z->total_out > 0)
		job->dst.pData[0] ^= 1;
	panel->inflated += z->total_out;
	return CPA_DC_OK;
}

static void answer(struct instance *in, const struct job *job, enum fault fault) {
	CpaDcRqResults *r = job->results;
	z_stream *z = job->compress ? &in->deflater : &in->inflater;
	*r = (CpaDcRqResults){.status = CPA_DC_FATALERR};
	if (fault != FAILED_JOB && fault != VANISHED) {
		r->status = job->compress ? run_deflate(z, job, fault) : run_inflate(z, job, fault == WRONG_INFLATE);
		r->consumed = z->total_in;
		r->produced = z->total_out;
		r->endOfLastBlock = job->final && r->status == CPA_DC_OK;
	}
	panel->queued--;
	job->done(job->tag, r->status == CPA_DC_OK ? CPA_STATUS_SUCCESS : CPA_STATUS_FAIL);
}

CpaStatus icp_sal_DcPollInstance(CpaInstanceHandle h, Cpa32U quota) {
	struct instance *in = h;
	enum fault fault = panel->fault;
	if (fault == FAILED_POLL)
		return CPA_STATUS_FAIL;
	if (fault == HUNG || in->head == in->tail)
		return CPA_STATUS_RETRY;
	while (in->head != in->tail)
		answer(in, &in->ring[in->head++ % RING], fault);
	return CPA_STATUS_SUCCESS;
}

// Under the address sanitizer, the heap is not glibc's.
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static void survey(void) {
	static pthread_key_t keys[PTHREAD_KEYS_MAX];
	int n = 0;
	while (n < PTHREAD_KEYS_MAX && pthread_key_create(&keys[n], NULL) == 0)
		n++;
	panel->keys = n;
	while (n > 0)
		pthread_key_delete(keys[--n]);
	struct mallinfo2 m = mallinfo2();
	panel->heap = __sanitizer_get_current_allocated_bytes ? __sanitizer_get_current_allocated_bytes() : m.uordblks + m.hblkhd;
	panel->survey = 0;
}

// QATzip calls this every millisecond, from a thread of its own.
CpaStatus icp_sal_poll_device_events(void) {
	static bool was_gone;
	bool asked = panel->survey, gone = panel->fault == VANISHED;
	for (int i = 0; gone != was_gone && i < INSTANCES; i++) {
		struct instance *in = &instances[i];
		if (in->notify != NULL)
			in->notify(in, in->notify_tag, gone ? CPA_INSTANCE_EVENT_FATAL_ERROR : CPA_INSTANCE_EVENT_RESTARTED);
	}
	was_gone = gone;
	if (asked)
		survey();
	return CPA_STATUS_SUCCESS;
}
