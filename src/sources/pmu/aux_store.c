#include "sources/pmu/aux_store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/numbers.h"

static const char dropped_reason[] = "older calls did not fit in --ring";
static const char full_reason[] = "the recording reached --max-size";
static const char failed_reason[] = "the hardware's trace could not be written to disk";

struct error *aux_store_init_file(struct aux_store *store, const char *folder, uint64_t capacity)
{
	AUTO_FREE char *name = xasprintf("%s/.weft-XXXXXX", folder);

	*store = (struct aux_store){ mkostemp(name, O_CLOEXEC), capacity ?: UINT64_MAX };
	if (store->fd < 0 || unlink(name))
		return error_remedy(error_errno("cannot create a temporary file in %s", folder),
				    "it goes beside the output, or for a pipe in TMPDIR");
	return NULL;
}

struct error *aux_store_init_ring(struct aux_store *store, uint64_t capacity)
{
	*store = (struct aux_store){ memfd_create("weft-aux", MFD_CLOEXEC), capacity, true };
	return store->fd < 0 ? error_errno("cannot create a ring in memory") : NULL;
}

void aux_store_deinit(struct aux_store *store)
{
	cleanup_close(&store->fd);
	VECTOR_DEINIT(&store->pieces);
	VECTOR_DEINIT(&store->dropped);
}

const struct aux_piece *aux_store_oldest(const struct aux_store *store)
{
	return store->first < store->pieces.count ? &store->pieces.items[store->first] : NULL;
}

static void remove_oldest(struct aux_store *store)
{
	__auto_type pieces = &store->pieces;

	store->held -= pieces->items[store->first++].size;
	if (store->first < pieces->count / 2)
		return;
	pieces->count -= store->first;
	memmove(pieces->items, pieces->items + store->first,
		pieces->count * sizeof(*pieces->items));
	store->first = 0;
}

// Drops no more than the oldest piece.
static void drop(struct aux_store *store, uint64_t size)
{
	struct aux_piece *oldest = &store->pieces.items[store->first];

	VECTOR_RESERVE(&store->dropped, (size_t)oldest->cpu + 1);
	store->dropped.count = larger(store->dropped.count, (size_t)oldest->cpu + 1);
	store->dropped.items[oldest->cpu] =
		oldest->size ? dropped_reason : store->dropped.items[oldest->cpu] ?: oldest->loss;
	store->dropped_ns = oldest->stored.ns;
	if (size >= oldest->size) {
		remove_oldest(store);
		return;
	}
	oldest->offset += size;
	oldest->size -= size;
	store->held -= size;
}

void aux_store_charge(struct aux_store *store, uint64_t size)
{
	store->charged += size;
	while (store->keeps_newest && aux_store_oldest(store) &&
	       store->charged - aux_store_oldest(store)->charged > store->capacity)
		drop(store, UINT64_MAX);
}

static void add_piece(struct aux_store *store, struct aux_piece piece)
{
	aux_store_charge(store, sizeof(piece));
	piece.charged = store->charged;
	VECTOR_PUSH(&store->pieces, piece);
	store->written += piece.size;
	store->held += piece.size;
}

void aux_store_add_loss(struct aux_store *store, uint32_t cpu, const char *reason,
			struct clock_pair now)
{
	add_piece(store, (struct aux_piece){ cpu, .stored = now, .loss = reason });
}

// Returns how many it has stored.
static size_t store_run(struct aux_store *store, uint32_t cpu, const uint8_t *bytes, size_t size,
			struct clock_pair now)
{
	uint64_t offset = store->keeps_newest ? store->written % store->capacity : store->written;
	ssize_t done;

	size = smaller(size, store->capacity - offset);
	if (!size || store->failure)
		return 0;
	while (store->held + size > store->capacity)
		drop(store, store->held + size - store->capacity);
	do
		done = pwrite(store->fd, bytes, size, (off_t)offset);
	while (done < 0 && errno == EINTR);
	if (done <= 0) {
		store->failure = done ? errno : ENOSPC;
		return 0;
	}
	add_piece(store, (struct aux_piece){ cpu, offset, (uint64_t)done, now });
	return (size_t)done;
}

void aux_store_add(struct aux_store *store, uint32_t cpu, const uint8_t *bytes, size_t size,
		   struct clock_pair now)
{
	for (size_t done; size && (done = store_run(store, cpu, bytes, size, now)); size -= done)
		bytes += done;
	if (size)
		aux_store_add_loss(store, cpu, store->failure ? failed_reason : full_reason, now);
}

bool aux_store_take(struct aux_store *store, struct aux_piece *piece)
{
	// What a CPU has had dropped comes first, even if it has nothing left.
	while (store->dropped.count) {
		uint32_t cpu = (uint32_t)--store->dropped.count;

		*piece = (struct aux_piece){ cpu, .loss = TAKE(store->dropped.items[cpu]) };
		if (piece->loss)
			return true;
	}
	if (!aux_store_oldest(store))
		return false;
	*piece = *aux_store_oldest(store);
	remove_oldest(store);
	return true;
}
