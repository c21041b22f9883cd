#include "cut/redact_text.h"

#include <stdbool.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
	KERNEL_32_DIGITS = 8,
	USER_DIGITS_MAX = 12,
	ADDRESS_DIGITS = 16,
};

const char *text_pool_keep(struct text_pool *pool, char *text)
{
	return *VECTOR_PUSH(&pool->texts, text);
}

void text_pool_deinit(struct text_pool *pool)
{
	VECTOR_FOR_EACH(text, &pool->texts)
		free(*text);
	VECTOR_DEINIT(&pool->texts);
}

static const char *keep_buffer(struct text_pool *pool, struct buffer *text, const char *ending)
{
	buffer_put_string(text, ending);
	return text_pool_keep(pool, (char *)text->bytes);
}

// The length of the address with which `text` begins, or 0. One without 0x must be a whole word,
// since the hashes in Rust's symbols are as long.
static size_t address_length(const char *text, bool starts_word, size_t least_digits)
{
	if (text[0] == '0' && (text[1] == 'x' || text[1] == 'X')) {
		size_t digits = strspn(text + 2, HEX_DIGITS);

		return digits >= least_digits ? 2 + digits : 0;
	}
	return starts_word && strncasecmp(text, "ff", 2) == 0 &&
			       strspn(text, HEX_DIGITS) == ADDRESS_DIGITS
		       ? ADDRESS_DIGITS
		       : 0;
}

// A JIT names its code after a script's path, as in "py::run:/srv/app.py". That path may have
// spaces.
static size_t directories_length(const char *text, bool starts_word)
{
	return starts_word && *text == '/' ? (size_t)(strrchr(text, '/') - text) : 0;
}

static const char *without_places(struct text_pool *pool, const char *name, size_t least_digits)
{
	struct buffer kept = { 0 };

	if (!name)
		return NULL;
	for (const char *next = name; *next;) {
		bool starts_word = next == name || !strchr(ALPHANUMERICS, next[-1]);
		size_t length = address_length(next, starts_word, least_digits)
					?: directories_length(next, starts_word);

		if (length)
			buffer_put_text(&kept, REDACTED);
		else
			buffer_put(&kept, next, 1);
		next += length ?: 1;
	}
	return keep_buffer(pool, &kept, "");
}

const char *redact_name(struct text_pool *pool, const char *name)
{
	return without_places(pool, name, USER_DIGITS_MAX + 1);
}

const char *redact_kernel_name(struct text_pool *pool, const char *name)
{
	return without_places(pool, name, KERNEL_32_DIGITS);
}

const char *redact_path(struct text_pool *pool, const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;

	return redact_name(pool, slash ? slash + 1 : path);
}

static bool is_plain_word(const char *word, size_t length)
{
	size_t plain = strspn(word, ALPHANUMERICS "_-,;");

	// As in "the thread's", but not as in a quotation.
	if (plain && strncmp(word + plain, "'s", 2) == 0)
		plain += 2;
	return plain == length && length < ADDRESS_DIGITS && !memmem(word, length, "0x", 2);
}

const char *redact_sentence(struct text_pool *pool, const char *sentence)
{
	struct buffer kept = { 0 };

	if (!sentence)
		return NULL;
	while (*sentence) {
		size_t length = strcspn(sentence, " ");

		if (!is_plain_word(sentence, length))
			break;
		length += sentence[length] == ' ';
		buffer_put(&kept, sentence, length);
		sentence += length;
	}
	return keep_buffer(pool, &kept, *sentence ? REDACTED : "");
}

// A word that needs quotes may be a title that the program gave itself, with anything in it.
const char *redact_command(struct text_pool *pool, const char *command)
{
	size_t length = strspn(command, ALPHANUMERICS "_-+./");

	if (command[length] && command[length] != ' ')
		return REDACTED;

	AUTO_FREE char *program = xstrndup(command, length);

	return text_pool_keep(pool, xasprintf("%s%s", redact_path(pool, program),
					      command[length] ? " " REDACTED : ""));
}
