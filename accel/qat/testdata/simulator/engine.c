#include <stdlib.h>
#include <string.h>

#include "engine.h"

bool engine_start(struct engine *e) {
	e->hasty = getenv("KPRESS_QATSIM_FREE") != NULL;
	return deflateInit2(&e->deflater, 4, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK &&
	       inflateInit2(&e->inflater, -MAX_WBITS) == Z_OK;
}

static void run_zlib(struct engine *e, struct answer *a) {
	z_stream *z = a->task == INFLATE ? &e->inflater : &e->deflater;
	a->task == INFLATE ? inflateReset(z) : deflateReset(z);
	z->next_in = a->in;
	z->avail_in = a->size;
	z->next_out = a->out;
	z->avail_out = sizeof a->out;
	if (a->task == INFLATE) {
		a->valid = inflate(z, Z_FINISH) == Z_STREAM_END;
		a->crc = crc32(0, a->out, z->total_out);
	} else {
		deflate(z, a->task == DEFLATE_FINAL ? Z_FINISH : Z_FULL_FLUSH);
		a->crc = crc32(0, a->in, z->total_in);
	}
	a->consumed = z->total_in;
	a->produced = z->total_out;
}

static uint8_t *put_length(uint8_t *out, size_t n) {
	if (n >= 15) {
		for (n -= 15; n >= 255; n -= 255)
			*out++ = 255;
		*out++ = n;
	}
	return out;
}

// put_literals writes a token and its literals. length is the match's, as written.
static uint8_t *put_literals(uint8_t *out, const uint8_t *literals, size_t n, size_t length) {
	*out++ = (n < 15 ? n : 15) << 4 | (length < 15 ? length : 15);
	return (uint8_t *)memcpy(put_length(out, n), literals, n) + n;
}

static uint8_t *put_match(uint8_t *out, size_t offset, size_t length) {
	*out++ = offset;
	*out++ = offset >> 8;
	return put_length(out, length);
}

// put_block writes in[from:to] as an lz4 or LZ4s block, whose matches may reach
// back to in[0]. LZ4s has no rules for a block's end, and keeps the length 0 for
// a token without a match, which this uses for long runs of literals.
static uint8_t *put_block(uint8_t *out, const uint8_t *in, size_t from, size_t to, bool lz4s) {
	size_t start_gap = lz4s ? 4 : 12, end_gap = lz4s ? 0 : 5;
	uint16_t seen[1 << 13] = {0};
	for (size_t at = 0; at + start_gap <= to; at++) {
		uint32_t head;
		memcpy(&head, in + at, 4);
		uint16_t *entry = &seen[head * 2654435761u >> 19];
		size_t offset = at - *entry, n = 0;
		*entry = at;
		while (at >= from && offset > 0 && at + n < to - end_gap && in[at + n] == in[at + n - offset])
			n++;
		if (n >= 4) {
			size_t length = n - (lz4s ? 3 : 4);
			out = put_match(put_literals(out, in + from, at - from, length), offset, length);
			from = at + n;
		} else if (lz4s && at == from + 1000) {
			out = put_match(put_literals(out, in + from, at - from, 0), 0, 0);
			from = at;
		}
	}
	return put_literals(out, in + from, to - from, 0);
}

// put_lz4 writes a block after its length. Like a device that is not told to
// choose the best form, it lets data that does not compress grow.
static uint8_t *put_lz4(uint8_t *out, const uint8_t *in, size_t from, size_t to) {
	uint32_t size = put_block(out + 4, in, from, to, false) - (out + 4);
	return (uint8_t *)memcpy(out, &size, 4) + 4 + size;
}

// run_lz reports no checksum: kpress compares these formats with the input itself.
static void run_lz(struct answer *a) {
	uint8_t *end;
	if (a->task == LZ4S)
		end = put_block(a->out, a->in, 0, a->size, true);
	else if (a->task == LZ4_LINKED)
		end = put_lz4(put_lz4(a->out, a->in, 0, a->size / 2), a->in, a->size / 2, a->size);
	else
		end = put_lz4(a->out, a->in, 0, a->size);
	a->crc = 0;
	a->consumed = a->size;
	a->produced = end - a->out;
}

const struct answer *engine_run(struct engine *e, enum task task, const uint8_t *in, size_t size) {
	if (size > (task == INFLATE ? CHUNK_ROOM : CHUNK))
		abort();
	uint64_t fingerprint = size;
	for (size_t at = 0; at + 128 <= size; at += size / 4) {
		for (int i = 0; i < 128; i += 8) {
			uint64_t word;
			memcpy(&word, in + at + i, 8);
			fingerprint = (fingerprint << 7 | fingerprint >> 57) * 0x9e3779b97f4a7c15 + word;
		}
	}
	for (int i = 0; i < REMEMBERED; i++) {
		const struct answer *a = &e->answers[i];
		if (e->fingerprints[i] == fingerprint && a->task == task && a->size == size && ((e->hasty && size >= 1024) || memcmp(a->in, in, size) == 0))
			return a;
	}
	e->fingerprints[e->oldest % REMEMBERED] = fingerprint;
	struct answer *a = &e->answers[e->oldest++ % REMEMBERED];
	a->task = task;
	a->size = size;
	a->valid = true;
	memcpy(a->in, in, size);
	task >= LZ4 ? run_lz(a) : run_zlib(e, a);
	return a;
}
