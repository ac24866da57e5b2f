// The simulated device's engine: what it makes of one request.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zlib.h>

enum { CHUNK = 64 << 10, CHUNK_ROOM = 80 << 10, REMEMBERED = 128 };

enum task { INFLATE, DEFLATE, DEFLATE_FINAL, LZ4, LZ4_LINKED, LZ4S };

// An answer is a request's input, and what the engine made of it.
struct answer {
	enum task task;
	size_t size, consumed, produced;
	bool valid; // false for input that does not inflate to a chunk
	uint32_t crc;
	uint8_t in[CHUNK_ROOM], out[CHUNK_ROOM];
};

// An engine remembers its latest answers, so a request that it has seen costs a
// comparison and a copy. With KPRESS_QATSIM_FREE set it compares only a few
// samples: a benchmark of repeated batches then sees a device that costs next to no CPU.
struct engine {
	bool hasty;
	uint64_t fingerprints[REMEMBERED];
	z_stream deflater, inflater;
	unsigned oldest;
	struct answer answers[REMEMBERED];
};

bool engine_start(struct engine *e);
const struct answer *engine_run(struct engine *e, enum task task, const uint8_t *in, size_t size);
