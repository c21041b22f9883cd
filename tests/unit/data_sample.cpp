// The same as data_sample.c, for what only C++ has.
#include <array>
#include <atomic>

#include "data_sample.h"

struct base {
	long first;
	static long shared;
};

struct empty {
};

struct other {
	long second;
};

template <typename T> struct derived : empty, base, other {
	T own;
	long &reference = first;
};

long base::shared;

namespace space
{
derived<int> object;

struct {
	std::atomic<long> hits;
	std::array<other, 4> rows;
} wrapped;
} // namespace space

namespace
{
other hidden;
}

DATA(&space::object.first, "space::object.first");
DATA(&space::object.second, "space::object.second");
DATA(&space::object.own, "space::object.own");
DATA(&base::shared, "base::shared");
DATA(&space::wrapped.hits, "space::wrapped.hits");
DATA(&space::wrapped.rows._M_elems[3].second, "space::wrapped.rows[].second");
DATA(&hidden.second, "(anonymous namespace)::hidden.second");

struct table {
	__attribute__((always_inline)) void grow(int)
	{
		CODE("CALL", "table::grow(int)");
	}
};

long count(int step)
{
	static other local;

	DATA(&local.second, "count(int)::local.second");
	CODE("SITE", "count(int)");
	table().grow(step);
	return local.second += step;
}

extern "C" void _start()
{
}
