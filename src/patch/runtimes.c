#include "patch/runtimes.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "symbols/elf/dynamic.h"

#define OCAML_PREFIX "caml"
#define ADA_PREFIX "__gnat_"

// Each module has one, such as camlStdlib__entry.
static bool is_ocaml_initializer(const char *name)
{
	return starts_with(name, OCAML_PREFIX) &&
	       isupper((unsigned char)name[strlen(OCAML_PREFIX)]) && strstr(name, "entry");
}

static bool links_to_ada(struct elf_file *file)
{
	uint64_t address, size;

	if (!dynamic_value(file, DT_STRTAB, &address) || !dynamic_value(file, DT_STRSZ, &size))
		return false;
	const uint8_t *names = elf_file_bytes(file, address, size);

	return names && memmem(names, size, ADA_PREFIX, strlen(ADA_PREFIX));
}

struct runtimes runtimes_of(struct elf_file *file, const struct function_table *functions)
{
	struct runtimes runtimes = { .has_go = file->has_go_code, .has_ada = links_to_ada(file) };

	VECTOR_FOR_EACH(symbol, &functions->names) {
		runtimes.has_ocaml |= is_ocaml_initializer(symbol->name);
		runtimes.has_ada |= starts_with(symbol->name, ADA_PREFIX);
	}
	return runtimes;
}

const char *runtime_hazard(struct runtimes runtimes, const struct function *function)
{
	if (runtimes.has_go && !function->unwind)
		return "Go code, whose stacks move";
	if (runtimes.has_ocaml &&
	    (!function->name_count || starts_with(function->names->name, OCAML_PREFIX)))
		return "OCaml code, whose stacks have no room to spare";
	return NULL;
}
