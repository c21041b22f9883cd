#include "syscalls/scalar.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "syscalls/describe.h"
#include "syscalls/put.h"

enum {
	FIRST_REALTIME_SIGNAL = 32,
	LAST_SIGNAL = 64,
};

static const struct constant *find_constant(const struct type *type, unsigned abi, uint64_t value,
					    uint64_t bits)
{
	for (size_t i = 0; i < type->count; i++)
		if ((type->names[i].value & bits) == value && constant_exists(&type->names[i], abi))
			return &type->names[i];
	return NULL;
}

static void put_flags(struct buffer *out, const struct type *type, unsigned abi, uint64_t value)
{
	size_t start = out->size;
	const struct constant *choice =
		type->mask || !value ? find_constant(type, abi, value & type->mask, UINT64_MAX)
				     : NULL;

	if (choice) {
		put_word(out, choice->text);
		value &= ~type->mask;
	}
	for (size_t i = 0; i < type->count && value; i++) {
		uint64_t flag = type->names[i].value;

		if ((value & flag) == flag && flag & ~type->mask &&
		    constant_exists(&type->names[i], abi)) {
			put_separator(out, start, "|");
			put_word(out, type->names[i].text);
			value &= ~flag;
		}
	}
	if (value || out->size == start) {
		put_separator(out, start, "|");
		put_hex(out, value);
	}
}

static void put_mode(struct buffer *out, unsigned mode)
{
	static const char *const kinds[16] = {
		[S_IFIFO >> 12] = "FIFO",  [S_IFCHR >> 12] = "CHR", [S_IFDIR >> 12] = "DIR",
		[S_IFBLK >> 12] = "BLK",   [S_IFREG >> 12] = "REG", [S_IFLNK >> 12] = "LNK",
		[S_IFSOCK >> 12] = "SOCK",
	};
	const char *kind = kinds[(mode & S_IFMT) >> 12];

	if (kind) {
		put_word(out, kind);
		put_char(out, '|');
		mode &= ~S_IFMT;
	}
	put_char(out, '0');
	for (int shift = 15; shift >= 0; shift -= 3)
		if (mode >> shift || shift < 6)
			put_char(out, '0' + (mode >> shift & 7));
}

static void put_bare_signal(struct buffer *out, int number)
{
	if (number < FIRST_REALTIME_SIGNAL) {
		put_word(out, sigabbrev_np(number));
	} else {
		put_word(out, "RT_");
		put_unsigned(out, number - FIRST_REALTIME_SIGNAL);
	}
}

void signal_put_name(struct buffer *out, int number)
{
	if (number < 1 || number > LAST_SIGNAL) {
		put_signed(out, number);
		return;
	}
	put_word(out, "SIG");
	put_bare_signal(out, number);
}

// A set that is mostly full is shown by what it lacks.
static void put_signal_set(struct buffer *out, uint64_t set, uint64_t bits)
{
	if (__builtin_popcountll(set) > __builtin_popcountll(bits) / 2) {
		put_char(out, '~');
		set ^= bits;
	}
	put_char(out, '[');
	for (size_t start = out->size; set; set &= set - 1) {
		put_separator(out, start, " ");
		put_bare_signal(out, __builtin_ctzll(set) + 1);
	}
	put_char(out, ']');
}

static void put_wait_status(struct buffer *out, int status)
{
	if (WIFCONTINUED(status)) {
		put_word(out, "continued");
	} else if (WIFSTOPPED(status)) {
		put_word(out, "stopped by ");
		signal_put_name(out, WSTOPSIG(status));
		if (status >> 16) {
			put_word(out, ", event ");
			put_signed(out, status >> 16);
		}
	} else if (WIFEXITED(status)) {
		put_word(out, "exited ");
		put_unsigned(out, WEXITSTATUS(status));
	} else {
		put_word(out, "killed by ");
		signal_put_name(out, WTERMSIG(status));
		if (WCOREDUMP(status))
			put_word(out, ", core dumped");
	}
}

void put_scalar(struct buffer *out, const struct type *type, unsigned abi, uint64_t value)
{
	static const struct constant working_directory = { "CWD" };
	unsigned spare_bits = 64 - 8 * type->sizes[abi];
	uint64_t bits = UINT64_MAX >> spare_bits;
	int64_t signed_value = (int64_t)(value << spare_bits) >> spare_bits;
	const struct constant *named = NULL;

	value &= bits;
	switch (type->form) {
	case FORM_UNSIGNED:
		return put_unsigned(out, value);
	case FORM_HEX:
		return put_hex(out, value);
	case FORM_ADDRESS:
		return put_address(out, value);
	case FORM_MODE:
		return put_mode(out, value);
	case FORM_FLAGS:
		return put_flags(out, type, abi, value);
	case FORM_SIGNAL:
		return signal_put_name(out, signed_value);
	case FORM_SIGNAL_SET:
		return put_signal_set(out, value, bits);
	case FORM_WAIT_STATUS:
		return put_wait_status(out, signed_value);
	case FORM_DIRECTORY:
		named = signed_value == AT_FDCWD ? &working_directory : NULL;
		break;
	case FORM_CHOICE:
		named = find_constant(type, abi, value, bits);
		break;
	}
	if (named)
		put_word(out, named->text);
	else
		put_signed(out, signed_value);
}
