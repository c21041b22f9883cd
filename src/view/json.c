#include "view/json.h"

#include <inttypes.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

void json_deinit(struct json *json)
{
	buffer_deinit(&json->text);
	map_deinit(&json->mentioned);
	*json = (struct json){ 0 };
}

static void put_value(struct json *json, const char *key, const char *value)
{
	if (json->follows_value)
		buffer_put_u8(&json->text, ',');
	if (key) {
		buffer_put_u8(&json->text, '"');
		buffer_put_text(&json->text, key);
		buffer_put_text(&json->text, "\":");
	}
	buffer_put_text(&json->text, value);
	json->follows_value = true;
}

void json_open(struct json *json, const char *key, char bracket)
{
	put_value(json, key, (char[]){ bracket, '\0' });
	json->follows_value = false;
}

void json_close(struct json *json, char bracket)
{
	buffer_put_u8(&json->text, (uint8_t)bracket);
	json->follows_value = true;
}

void json_null(struct json *json, const char *key)
{
	put_value(json, key, "null");
}

void json_flag(struct json *json, const char *key, bool flag)
{
	put_value(json, key, flag ? "true" : "false");
}

static struct short_text decimal(uint64_t number)
{
	struct short_text digits;

	snprintf(digits.text, sizeof(digits.text), "%" PRIu64, number);
	return digits;
}

void json_number(struct json *json, const char *key, uint64_t number)
{
	put_value(json, key, decimal(number).text);
}

void json_number_if(struct json *json, const char *key, bool known, uint64_t number)
{
	if (known)
		json_number(json, key, number);
	else
		json_null(json, key);
}

void json_signed(struct json *json, const char *key, int64_t number)
{
	struct short_text digits;

	snprintf(digits.text, sizeof(digits.text), "%" PRId64, number);
	put_value(json, key, digits.text);
}

// A timeline is mostly these, and printf would take longer than drawing them.
void json_numbers(struct json *json, const int64_t *numbers, size_t count)
{
	enum {
		ELEMENT_SIZE_MAX = DECIMAL_SIZE_MAX + 1
	};
	uint8_t *next = buffer_reserve(&json->text, count * ELEMENT_SIZE_MAX + 1);
	// With room behind the comma, so that each copy has a fixed size and needs no call.
	char digits[2 * ELEMENT_SIZE_MAX] = { [DECIMAL_SIZE_MAX] = ',' };

	if (json->follows_value)
		*next++ = ',';
	for (size_t i = 0; i < count; i++) {
		const char *first = signed_decimal_before(digits + DECIMAL_SIZE_MAX, numbers[i]);

		memcpy(next, first, ELEMENT_SIZE_MAX);
		next += digits + ELEMENT_SIZE_MAX - first;
	}
	json->text.size = (size_t)(next - 1 - json->text.bytes);
	json->follows_value = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
	AUTO_FREE char *quoted = text_json(text);

	put_value(json, key, quoted);
}

void json_mention(struct json *json, uint32_t function)
{
	map_insert(&json->mentioned, function);
}

void json_function(struct json *json, const char *key, uint32_t function)
{
	json_mention(json, function);
	json_number(json, key, function);
}

void json_describe_function(struct json *json, const struct trace *trace, uint32_t number)
{
	const struct trace_function *function = &trace->functions.items[number];

	json_open(json, decimal(number).text, '{');
	json_string(json, "name", function->name);
	json_string(json, "module", trace->modules.items[function->module].name);
	json_flag(json, "kernel", trace_function_is_kernel(trace, number));
	json_close(json, '}');
}

void json_list_functions(struct json *json, const struct trace *trace)
{
	json_open(json, "functions", '{');
	MAP_FOR_EACH(entry, &json->mentioned)
		json_describe_function(json, trace, (uint32_t)entry->key);
	json_close(json, '}');
}

void json_error(struct json *json, struct error *error)
{
	AUTO_FREE char *text = error->remedy ? xasprintf("%s; %s", error->message, error->remedy)
					     : xstrdup(error->message);

	json_deinit(json);
	json_open(json, NULL, '{');
	json_string(json, "error", text);
	json_close(json, '}');
	error_free(error);
}
