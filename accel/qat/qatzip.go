//go:build qat && cgo && linux && amd64

package qat

/*
#include <stdlib.h>
#include <qatzip.h>

typedef struct {
	__typeof__(qzInit) *init;
	__typeof__(qzGetDefaultsDeflate) *defaults;
	__typeof__(qzSetupSessionDeflate) *setup;
	__typeof__(qzCompressCrc) *compress;
	__typeof__(qzDecompress) *decompress;
	__typeof__(qzTeardownSession) *teardown;
	int (*set_log_level)(int); // from 1.3
} kpress_qz_api;

typedef struct {
	int status;
	unsigned consumed, produced;
	unsigned long crc;
} kpress_qz_result;

static int kpress_qz_init(kpress_qz_api api) {
	if (api.set_log_level != NULL) {
		api.set_log_level(0);
	}
	QzSession_T unused = {0};
	return api.init(&unused, 0);
}

static int kpress_qz_setup(kpress_qz_api api, QzSession_T *session, QzDataFormat_T format,
		unsigned level, unsigned min_chunk, unsigned max_chunk) {
	QzSessionParamsDeflate_T params = {0};
	int status = api.defaults(&params);
	if (status != QZ_OK) {
		return status;
	}
	params.data_fmt = format;
	params.huffman_hdr = QZ_DYNAMIC_HDR;
	// With one direction and level throughout, an instance is never set up anew.
	params.common_params.direction = QZ_DIR_BOTH;
	params.common_params.comp_lvl = level;
	params.common_params.sw_backup = 0;
	params.common_params.input_sz_thrshold = min_chunk;
	params.common_params.hw_buff_sz = max_chunk;
	return api.setup(session, &params);
}

static kpress_qz_result kpress_qz_run(kpress_qz_api api, QzSession_T *session, int compress,
		unsigned char *in, unsigned in_len, unsigned char *out, unsigned out_len, unsigned last, unsigned long crc) {
	kpress_qz_result r = {QZ_OK, in_len, out_len, crc};
	session->total_in = 0;
	r.status = compress ? api.compress(session, in, &r.consumed, out, &r.produced, last, &r.crc)
	                    : api.decompress(session, in, &r.consumed, out, &r.produced);
	return r;
}

static void kpress_qz_teardown(kpress_qz_api api, QzSession_T *session) {
	api.teardown(session);
	*session = (QzSession_T){0};
}
*/
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/kpress-go/kpress/internal/native"
)

const (
	// minChunk is the least that QATzip sends to the device. It compresses less
	// in software, even with software backup off.
	minChunk = 128
	// maxChunk is hw_buff_sz. The first session to use an instance sizes its
	// buffers for all, so there must be one value in a process.
	maxChunk = 64 << 10
	// maxDeflated is the most compressed data that QATzip allows a chunk.
	maxDeflated = maxChunk*9/8 + 1024

	deviceLevel = 6
)

// A status is an error code of QATzip's.
type status C.int

const (
	errNoInstance status = C.QZ_NOSW_NO_INST_ATTACH // every instance is busy or down
	errLowMemory  status = C.QZ_NOSW_LOW_MEM
)

func (s status) Error() string { return fmt.Sprintf("QATzip status %d", int(s)) }

var errIncomplete = errors.New("QATzip reported success, but the device did not take the whole input")

var api C.kpress_qz_api

func loadQATzip() error {
	// The system's loader does not search native.PathVariable for QATzip's own
	// needs. If one is missing everywhere, loading QATzip says so.
	_, _ = native.Open("libusdm.so.0")
	_, _ = native.Open("libqat.so.4")
	lib, err := native.Open("libqatzip.so.3")
	if err != nil {
		return err
	}
	api.set_log_level = (*[0]byte)(lib.Lookup("qzSetLogLevel"))
	return lib.Bind(map[string]**[0]byte{
		"qzInit":                &api.init,
		"qzGetDefaultsDeflate":  &api.defaults,
		"qzSetupSessionDeflate": &api.setup,
		"qzCompressCrc":         &api.compress,
		"qzDecompress":          &api.decompress,
		"qzTeardownSession":     &api.teardown,
	})
}

// initQATzip starts the library. After a failure nothing else may be called:
// each call would try again, and leak a pthread key.
func initQATzip() error {
	if s := C.kpress_qz_init(api); s != C.QZ_OK && s != C.QZ_DUPLICATE {
		return status(s)
	}
	return nil
}

type direction int

const (
	inflate direction = iota // one gzip member with a plain header
	deflate                  // to raw deflate
)

// A job is one request to the device, from a workspace's in to its out.
type job struct {
	direction direction
	in        int // bytes of input

	// For deflate: whether the stream ends here, and the CRC of its earlier chunks.
	last bool
	crc  uint32
}

// A result is what a job made. crc is set for deflate only.
type result struct {
	out []byte // part of the workspace
	crc uint32
}

// A workspace is all the memory that QATzip and the device are ever shown. It
// lives on the C heap, and serves one job at a time.
type workspace struct {
	sessions [2]C.QzSession_T // by direction, as decoding changes a session's format
	in, out  [maxDeflated]byte
}

func newWorkspace() *workspace {
	w := (*workspace)(C.malloc(C.size_t(unsafe.Sizeof(workspace{}))))
	clear(unsafe.Slice((*byte)(unsafe.Pointer(w)), unsafe.Sizeof(*w)))
	return w
}

func (w *workspace) closeSessions() {
	for i := range w.sessions {
		session := &w.sessions[i]
		C.kpress_qz_teardown(api, session)
	}
}

// run does j on the device, and waits for it without limit.
func (w *workspace) run(j job) (result, error) {
	session := &w.sessions[j.direction]
	// Given a session whose setup failed, QATzip would fall back to software.
	if session.internal == nil {
		format := [...]C.QzDataFormat_T{inflate: C.QZ_DEFLATE_GZIP, deflate: C.QZ_DEFLATE_RAW}[j.direction]
		if s := C.kpress_qz_setup(api, session, format, deviceLevel, minChunk, maxChunk); s != C.QZ_OK {
			return result{}, status(s)
		}
	}
	var last C.uint
	if j.last {
		last = 1
	}
	r := C.kpress_qz_run(api, session, C.int(j.direction),
		(*C.uchar)(&w.in[0]), C.uint(j.in), (*C.uchar)(&w.out[0]), maxDeflated, last, C.ulong(j.crc))
	if r.status == C.QZ_NO_INST_ATTACH { // how QATzip 1.2 says it when decompressing
		return result{}, errNoInstance
	}
	if r.status != C.QZ_OK {
		return result{}, status(r.status)
	}
	// total_in is the only sign that the device did the work: software leaves it at zero.
	if int(r.consumed) != j.in || int(session.total_in) != j.in || r.produced > maxDeflated {
		return result{}, errIncomplete
	}
	return result{w.out[:r.produced], uint32(r.crc)}, nil
}
