// xray_api STEP ROWS: times one step of XRay's interface on SQLite, under whichever runtime is
// linked. The steps are "set-up", "first patch", "patch", "unpatch", "plain run" and "handled run".
#include <limits.h>
#include <string.h>

#include "../../include/weft/xray.h"
#include "sqlite3.h"
#include "workload.h"

#define UNTRACED __attribute__((xray_never_instrument))

enum {
	REPEATS = 20
};

static long entries;

UNTRACED static void count(int32_t id, XRayEntryType type)
{
	entries += type == ENTRY;
}

UNTRACED static void fill(long rows)
{
	sqlite3 *db;
	char text[300];

	snprintf(text, sizeof(text),
		 "create table t(id integer primary key, k int); create index by_k on t(k);"
		 "with recursive n(i) as (select 1 union all select i + 1 from n where i < %ld) "
		 "insert into t select i, i * 7919 %% 100003 from n",
		 rows);
	if (sqlite3_open(":memory:", &db) || sqlite3_exec(db, text, NULL, NULL, NULL))
		abort();
	sqlite3_close(db);
}

UNTRACED static long time_of(XRayPatchingStatus (*change)(void))
{
	long start = now_ns();

	if (change() != SUCCESS)
		abort();
	return now_ns() - start;
}

// SQLite runs between the changes, as it would in a service. Returns the best time.
UNTRACED static long time_again(XRayPatchingStatus (*undo)(void),
				XRayPatchingStatus (*change)(void))
{
	long best = LONG_MAX;

	time_of(__xray_patch);
	for (int i = 0; i < REPEATS; i++) {
		time_of(undo);
		fill(10);
		long ns = time_of(change);

		fill(10);
		best = ns < best ? ns : best;
	}
	return best;
}

UNTRACED int main(int argc, char **argv)
{
	const char *step = argc > 1 ? argv[1] : "";

	now_ns(); // binds the clock's symbol
	long ns = now_ns();

	// libweft-xray sets itself up in its first call, and LLVM's runtime before main.
	__xray_set_handler(count);
	if (strcmp(step, "set-up") == 0) {
		ns = now_ns() - ns;
	} else if (strcmp(step, "first patch") == 0) {
		ns = time_of(__xray_patch);
	} else if (strcmp(step, "patch") == 0) {
		ns = time_again(__xray_unpatch, __xray_patch);
	} else if (strcmp(step, "unpatch") == 0) {
		ns = time_again(__xray_patch, __xray_unpatch);
	} else {
		if (strcmp(step, "handled run") == 0)
			time_of(__xray_patch);
		ns = now_ns();
		fill(number_argument(argc, argv, 2, 20000));
		ns = now_ns() - ns;
	}
	printf("result %ld elapsed_ns %ld\n", entries, ns);
	return 0;
}
