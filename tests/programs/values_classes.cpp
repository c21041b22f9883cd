// Passes known values beside classes, which C++ may pass by a hidden pointer.
#include <stdexcept>
#include <string>

#include "../cases/case.h"

#if __has_attribute(noipa)
#define WHOLE __attribute__((noipa))
#else
#define WHOLE __attribute__((noinline))
#endif

static volatile long sink;

// NOLINTBEGIN(misc-non-private-*,performance-unnecessary-value-param): these are what is tested
enum class Level : unsigned char {
	Low = 1,
	High = 200
};

struct Empty {
};

struct Plain {
	long first, second;
};

struct Destructs {
	long first, second;
	~Destructs()
	{
		sink = first;
	}
};

struct Holds {
	Destructs inner;
};

struct Defaulted {
	long first, second;
	~Defaulted() = default;
};

struct Counter {
	long total;
	WHOLE explicit Counter(long start) : total(start)
	{
	}
	WHOLE long add(int amount, Level level)
	{
		return total += amount + static_cast<int>(level);
	}
	WHOLE Destructs split(long at) const
	{
		return { at, total };
	}
};

TRACED int after_plain(Plain plain, Defaulted defaulted, int after)
{
	sink = plain.second + defaulted.second;
	return after;
}

TRACED int after_hidden(Destructs destructs, Holds holds, int after)
{
	sink = destructs.second + holds.inner.second;
	return after;
}
// NOLINTEND(misc-non-private-*,performance-unnecessary-value-param)

TRACED int after_empty(Empty /*empty*/, int after)
{
	sink = after;
	return after;
}

TRACED int after_member_pointer(long (Counter::*method)(int, Level), int after)
{
	sink = method != nullptr;
	return after;
}

WHOLE std::string repeat(int count, const char *text)
{
	return std::string(count, *text);
}

TRACED long by_reference(const long &number, bool twice)
{
	return twice ? number * 2 : number;
}

template <typename... Numbers> WHOLE double sum(Numbers... numbers)
{
	return (numbers + ...);
}

TRACED int throws(int code)
{
	if (code)
		throw std::runtime_error("thrown");
	return code;
}

int main()
{
	static const long number = 21;
	static Counter counter(40);

	printf("%p %p\n", static_cast<void *>(&counter), static_cast<const void *>(&number));
	sink = counter.add(2, Level::High);
	sink = counter.split(3).second;
	sink = after_plain({ 100, 200 }, { 300, 400 }, 1);
	sink = after_hidden({ 100, 200 }, { { 300, 400 } }, 2);
	sink = after_empty({}, 3);
	sink = after_member_pointer(&Counter::add, 4);
	sink = static_cast<long>(repeat(5, "x").size());
	sink = by_reference(number, true);
	sink = static_cast<long>(sum(1, 2.5));
	try {
		sink = throws(6);
	} catch (const std::runtime_error &) {
		return 0;
	}
	return 1;
}
