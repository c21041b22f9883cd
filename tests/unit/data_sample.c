// Variables and lines for memory_names_test.c. It is never run.
#include "data_sample.h"

typedef const volatile struct pair {
	int key;
	char tag;
	double value;
} pair_t;

long scalar = 1;
long huge_table[1 << 20];
const short constants[4] = { 1, 2, 3, 4 };
static struct pair slots[100];
struct pair grid[3][5];
extern long __scalar_alias __attribute__((alias("scalar")));

DATA(&scalar, "scalar");
DATA(&huge_table[(1 << 20) - 1], "huge_table");
DATA(&constants[2], "constants");
DATA(&slots[0].key, "slots[].key");
DATA(&slots[99].value, "slots[].value");
DATA(BYTE(slots[7], 5), "slots");
DATA(&grid[2][4].tag, "grid[][].tag");

struct {
	unsigned long reads, writes;
	pair_t typed;
	char buffer[10];
	struct pair rows[2];
	void *pointer;
	_Atomic struct {
		int low, high;
	} atomic;
	struct {
		int inner;
		union {
			short narrow;
			int wide;
		};
	};
	union {
		char byte;
		struct pair pair;
	} either;
	char mark[0];
	unsigned ready : 1, busy : 7, count : 16, a : 1, b : 1, c : 1, d : 1, e : 1;
} counters;

#define OFFSET(member) __builtin_offsetof(__typeof__(counters), member)

DATA(&counters.reads, "counters.reads");
DATA(BYTE(counters.writes, 3), "counters.writes");
DATA(&counters.typed.tag, "counters.typed.tag");
DATA(BYTE(counters.typed, 6), "counters.typed");
DATA(&counters.buffer[9], "counters.buffer[]");
DATA(&counters.rows[1].key, "counters.rows[].key");
DATA(&counters.pointer, "counters.pointer");
DATA(BYTE(counters.atomic, 4), "counters.atomic.high");
DATA(&counters.inner, "counters.inner");
DATA(&counters.narrow, "counters.{narrow,wide}");
DATA(BYTE(counters.wide, 2), "counters.wide");
DATA(&counters.either.byte, "counters.either");
DATA(&counters.either.pair.value, "counters.either.pair.value");
DATA(BYTE(counters, OFFSET(mark)), "counters.{ready,busy}");
DATA(BYTE(counters, OFFSET(mark) + 1), "counters.count");
DATA(BYTE(counters, OFFSET(mark) + 2), "counters.count");
DATA(BYTE(counters, OFFSET(mark) + 3), "counters.{a,b,c,d,...}");

struct {
	int length;
	struct pair items[];
} flexible = { 2, { { 1 }, { 2 } } };

DATA(&flexible.items[1].value, "flexible.items[].value");

#define NEST(inside)                                                                               \
	struct {                                                                                   \
		inside n;                                                                          \
	}
#define NEST5(inside) NEST(NEST(NEST(NEST(NEST(inside)))))

NEST5(NEST5(NEST5(NEST5(int)))) deep;

DATA(&deep, "deep.n.n.n.n.n.n.n.n.n.n.n.n.n.n.n.n");

static inline __attribute__((always_inline)) void make_table(void)
{
	CODE("SITE", "_start");
	CODE("CALL", "make_table");
}

void _start(void);

void _start(void)
{
	static struct pair local;

	DATA(&local.value, "_start::local.value");
	CODE("SITE", "_start");
	make_table();
	CODE("CALL", "_start");
	local.key++;
}
