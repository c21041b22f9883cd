// Passes strings that are hard to read, each with a label, and checks that errno is left alone.
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "../cases/case.h"

enum {
	PAGE = 4096,
	KEPT = 128, // bytes that weft keeps of one string
};

static const char *volatile sink;

TRACED const char *take(const char *label, const char *text)
{
	sink = label;
	return text;
}

TRACED void take_five(const char *a, const char *b, const char *c, const char *d, const char *e)
{
	sink = a;
	sink = b;
	sink = c;
	sink = d;
	sink = e;
}

static const char *place(char *end, const char *text, size_t size)
{
	return memcpy(end - size, text, size);
}

int main(void)
{
	static char longest[KEPT + 2];
	char *pages =
		mmap(NULL, 3UL * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *guard = pages + 2L * PAGE;

	if (pages == MAP_FAILED || mprotect(guard, PAGE, PROT_NONE))
		return 2;
	printf("%p\n", guard);
	memset(longest, 'x', KEPT + 1);
	errno = EDOM;
	sink = take("empty", "");
	sink = take("null", NULL);
	sink = take("like null", "0x0");
	sink = take("unmapped", (const char *)16);
	sink = take("kernel", (const char *)0xffffffff81000000);
	sink = take("non-canonical", (const char *)0x8000000000000000);
	sink = take("last", (const char *)0xffffffffffffffff);
	sink = take("protected", guard);
	sink = take("crossing", place(pages + PAGE + 4, "two pages", 10));
	sink = take("at the edge", place(guard, "edge", 5));
	sink = take("unterminated", place(guard, "no end", 6));
	sink = take("just fits", longest + 1);
	sink = take("too long", longest);
	sink = take("odd", "\033[31m\"\\\n\xff\xc3\xa9");
	take_five(longest + 1, longest + 1, longest + 1, longest + 1, "fifth");
	return errno != EDOM;
}
