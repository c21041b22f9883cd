// Many functions whose code is entered in hidden ways: by landing pads, jump tables, computed
// gotos and cold parts. The ways in lie close to exits, where a patch would like to be.
// Prints a checksum.
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// gcc splits no cold part from a template that other files may share.
#define APART __attribute__((noinline)) static

static volatile unsigned noise;

__attribute__((cold)) APART void complain(unsigned value)
{
	noise = noise + value;
}

template <unsigned N> struct Guard {
	~Guard()
	{
		noise = noise + N;
	}
};

template <unsigned N> APART unsigned may_throw(unsigned value)
{
	if (value % 7 == N % 7)
		throw std::range_error("seven");
	if (value % 11 == N % 11)
		throw N + 1;
	return value + N;
}

template <unsigned N> APART unsigned clean_up(unsigned value)
{
	Guard<N> outer;
	auto held = std::make_unique<unsigned>(may_throw<N>(value));
	Guard<N + 1> inner;

	return may_throw<N>(*held + 1);
}

template <unsigned N> APART unsigned recover(unsigned value)
{
	try {
		return clean_up<N>(value);
	} catch (const std::range_error &) {
		return 0;
	} catch (unsigned thrown) {
		return thrown;
	}
}

// Cases that fall through can be reached by the table, and are no branch's target.
template <unsigned N> APART unsigned choose(unsigned value)
{
	switch (value % 16) {
	case 0:
		return recover<N>(value);
	case 1:
		value *= N + 3;
		[[fallthrough]];
	case 2:
		value++;
		[[fallthrough]];
	case 3:
		return value;
	case 4:
		complain(value);
		return N;
	case 5:
		noise = value;
		[[fallthrough]];
	case 6:
		return 0;
	case 7 + N % 8:
		return value >> 1;
	default:
		return ~value;
	}
}

template <unsigned N> APART unsigned interpret(unsigned code)
{
	static void *const steps[] = { &&stop, &&add, &&twice, &&negate };
	unsigned value = N;

	goto *steps[code % 4];
add:
	value += code;
twice:
	value *= 2;
	code /= 4;
	goto *steps[code % 4];
negate:
	value = -value;
stop:
	return value;
}

// This table holds distances between labels, so no relocation gives them away.
template <unsigned N> APART unsigned skip(unsigned value)
{
	static const int distances[] = { 0, int((char *)&&second - (char *)&&first),
					 int((char *)&&third - (char *)&&first) };

	goto *((char *)&&first + distances[value % 3]);
first:
	value ^= N;
second:
	value++;
third:
	return value;
}

template <unsigned N> APART unsigned seldom(unsigned value)
{
	if (value % 13 == N % 13) {
		complain(value);
		if (value & 1)
			return choose<N>(value + 1);
		value = noise % 5;
	}
	return value + 1;
}

template <unsigned... N> static auto functions_for(std::integer_sequence<unsigned, N...>)
{
	return std::vector<unsigned (*)(unsigned)>{ recover<N>..., choose<N>..., interpret<N>...,
						    skip<N>..., seldom<N>... };
}

// The standard library's templates bring code that was not written with this test in mind.
static unsigned use_library(const std::string &text)
{
	std::map<std::string, unsigned> counts;
	std::function<void(const std::string &)> count = [&](auto &word) { counts[word]++; };
	const std::regex word("[a-z]+|\\d{2,}");

	for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
		count(at->str());
	try {
		return std::regex_match(text, std::regex("(unclosed"));
	} catch (const std::regex_error &) {
		return counts.size();
	}
}

int main(int argc, char **)
try {
	const unsigned values = argc > 1 ? 6 : 100;
	unsigned sum = use_library("warp and weft and 42 threads");

	for (auto function : functions_for(std::make_integer_sequence<unsigned, 24>()))
		for (unsigned value = 0; value < values; value++)
			sum = sum * 31 + function(value);
	std::printf("%u %u\n", sum, noise);
	return 0;
} catch (...) {
	return 1;
}
