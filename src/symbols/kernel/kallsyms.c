// Parses kallsyms and modules in place: the table's names point into their text.
#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/kernel/files.h"
#include "symbols/kernel/table.h"

#define MODULE_COUNT_MAX 8192

struct lines {
	char *next, *end;
	size_t number;
	const char *folder, *file, *form;
};

static struct lines lines_of(struct buffer *text, const char *folder, const char *file,
			     const char *form)
{
	*buffer_reserve(text, 1) = 0;
	return (struct lines){
		(char *)text->bytes, (char *)text->bytes + text->size, 0, folder, file, form
	};
}

static struct error *bad_line(const struct lines *lines)
{
	return error_remedy(error_new("%s/%s is damaged: line %zu is not `%s`", lines->folder,
				      lines->file, lines->number, lines->form),
			    "copy the file again, whole and unchanged");
}

// The kernel ends every line, so one without an end was cut, and its last word may be wrong.
static struct error *take_line(struct lines *lines, char **line)
{
	char *end = strchrnul(lines->next, '\n');

	*line = lines->next;
	lines->number++;
	if (!*end)
		return bad_line(lines);
	if (end > lines->next && end[-1] == '\r')
		end[-1] = 0;
	*end = 0;
	lines->next = end + 1;
	return NULL;
}

// Returns "" at the end of the line.
static char *take_word(char **line)
{
	char *word = *line;

	while (*word == ' ' || *word == '\t')
		word++;

	char *end = word;

	while (*end && *end != ' ' && *end != '\t')
		end++;
	*line = *end ? end + 1 : end;
	*end = 0;
	return word;
}

// strtoull would take signs and spaces, and is several times slower.
static bool parse_digits(const char *word, unsigned base, uint64_t *number)
{
	uint64_t value = 0;
	size_t length = 0;

	for (; word[length]; length++) {
		unsigned byte = (unsigned char)word[length], letter = (byte | 0x20) - 'a';
		unsigned digit = byte - '0' < 10 ? byte - '0' : letter < 6 ? letter + 10 : base;

		if (digit >= base)
			return false;
		value = value * base + digit;
	}
	*number = value;
	return length >= 1 && length <= 16;
}

static struct error *add_module(struct kernel_symbols *symbols, const struct lines *lines,
				struct kernel_module module)
{
	if (symbols->modules.count > MODULE_COUNT_MAX)
		return error_new("%s/%s has more than the limit of %d modules", lines->folder,
				 lines->file, MODULE_COUNT_MAX);
	VECTOR_PUSH(&symbols->modules, module);
	return NULL;
}

static struct error *parse_module(struct kernel_symbols *symbols, const struct lines *lines,
				  char *line)
{
	struct kernel_module module = { take_word(&line), KERNEL_MODULE_LOADED };

	if (!*module.name)
		return NULL;
	if (!parse_digits(take_word(&line), 10, &module.size))
		return bad_line(lines);
	for (int skipped = 0; skipped < 3; skipped++)
		take_word(&line);

	const char *address = take_word(&line);

	if (strncmp(address, "0x", 2) != 0 || !parse_digits(address + 2, 16, &module.start) ||
	    module.start >= KERNEL_ADDRESS_LIMIT)
		return bad_line(lines);
	module.size = module.start ? smaller(module.size, KERNEL_ADDRESS_LIMIT - module.start) : 0;
	return add_module(symbols, lines, module);
}

static struct error *parse_modules(struct kernel_symbols *symbols, const char *folder)
{
	struct lines lines = lines_of(&symbols->details->module_names, folder, "modules",
				      "NAME SIZE USES USERS STATE ADDRESS");

	while (lines.next < lines.end) {
		char *line;

		TRY(take_line(&lines, &line));
		TRY(parse_module(symbols, &lines, line));
	}
	return NULL;
}

static bool is_generated(const char *name)
{
	return strcmp(name, "bpf") == 0 || strncmp(name, "__builtin__", strlen("__builtin__")) == 0;
}

// `module` comes in as that of the line before, which is nearly always right. A module may be
// missing from `modules`, since the two files are not read at one instant.
static struct error *find_module(struct kernel_symbols *symbols, const struct lines *lines,
				 char *word, uint32_t *module)
{
	size_t length = strlen(word);
	const char *name = word + 1;

	if (length < 3 || word[0] != '[' || word[length - 1] != ']')
		return bad_line(lines);
	word[length - 1] = 0;
	if (*module && strcmp(symbols->modules.items[*module].name, name) == 0)
		return NULL;
	for (*module = 1; *module < symbols->modules.count; ++*module)
		if (strcmp(symbols->modules.items[*module].name, name) == 0)
			return NULL;
	return add_module(symbols, lines,
			  (struct kernel_module){ name, is_generated(name)
								? KERNEL_MODULE_GENERATED
								: KERNEL_MODULE_LOADED });
}

struct parse_state {
	uint32_t module;
	bool saw_code, saw_code_address;
};

static struct error *parse_symbol(struct kernel_symbols *symbols, const struct lines *lines,
				  char *line, struct parse_state *so_far)
{
	const char *digits = take_word(&line), *type = take_word(&line), *name = take_word(&line);
	char *owner = take_word(&line);
	uint64_t address = 0;

	if (!*digits)
		return NULL;
	// Before 4.15, a hidden address could be written as a null pointer.
	if ((!parse_digits(digits, 16, &address) && strcmp(digits, "(null)") != 0) || !type[0] ||
	    type[1])
		return bad_line(lines);
	if (*owner)
		TRY(find_module(symbols, lines, owner, &so_far->module));
	else
		so_far->module = 0;

	int letter = type[0] | 0x20;
	bool is_code = letter == 't' || letter == 'w';

	so_far->saw_code |= is_code;
	so_far->saw_code_address |= is_code && address;
	if (*name && letter != 'a' && letter != 'u')
		kernel_table_add(symbols, so_far->module, name, address, 0, is_code);
	return NULL;
}

static struct error *parse_symbols(struct kernel_symbols *symbols, const char *folder,
				   const char *file)
{
	struct lines lines =
		lines_of(&symbols->details->names, folder, file, "ADDRESS TYPE NAME [MODULE]");
	struct parse_state so_far = { 0 };

	while (lines.next < lines.end) {
		char *line;

		TRY(take_line(&lines, &line));
		TRY(parse_symbol(symbols, &lines, line, &so_far));
	}
	if (!so_far.saw_code)
		return error_remedy(error_new("%s/%s names no code", folder, file),
				    "name a mounted /proc, or a whole copy of one's kallsyms");
	return so_far.saw_code_address ? NULL : kernel_addresses_hidden(folder, file);
}

struct error *kallsyms_parse(const char *folder, struct buffer *kallsyms, struct buffer *modules,
			     struct kernel_symbols **symbols)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *table = kernel_table_new();

	table->details->names = *kallsyms;
	table->details->module_names = *modules;
	*kallsyms = *modules = (struct buffer){ 0 };
	TRY(parse_modules(table, folder));
	TRY(parse_symbols(table, folder, "kallsyms"));
	kernel_table_finish(table);
	*symbols = TAKE(table);
	return NULL;
}

struct error *kernel_symbols_read(const char *folder, struct kernel_symbols **symbols)
{
	CLEANUP(buffer_deinit) struct buffer kallsyms = { 0 };
	CLEANUP(buffer_deinit) struct buffer modules = { 0 };

	TRY(kernel_lists_read(folder, &kallsyms, &modules));
	return kallsyms_parse(folder, &kallsyms, &modules, symbols);
}

struct error *kernel_symbols_read_file(const char *path, struct kernel_symbols **symbols)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *table = kernel_table_new();
	const char *file = basename(path);
	AUTO_FREE char *folder =
		file == path ? xstrdup(".") : xstrndup(path, (size_t)(file - path) - 1);

	TRY(kernel_file_read(folder, file, KALLSYMS_SIZE_MAX, &table->details->names));
	TRY(parse_symbols(table, folder, file));
	kernel_table_finish(table);
	*symbols = TAKE(table);
	return NULL;
}

struct error *kernel_modules_check_unchanged(const char *folder, const struct buffer *before)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *then = kernel_table_new();
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *now = kernel_table_new();

	buffer_put(&then->details->module_names, before->bytes, before->size);
	TRY(kernel_modules_read(folder, &now->details->module_names));
	TRY(parse_modules(then, folder));
	TRY(parse_modules(now, folder));

	bool same = then->modules.count == now->modules.count;

	for (size_t i = 0; same && i < now->modules.count; i++)
		same = then->modules.items[i].start == now->modules.items[i].start &&
		       strcmp(then->modules.items[i].name, now->modules.items[i].name) == 0;
	return same ? NULL
		    : error_remedy(
			      error_new("a module was loaded or unloaded while %s was being read",
					folder),
			      "try again");
}
