#include "code/kernel_modules.h"

#include <string.h>

#include "base/memory.h"
#include "code/file_symbols.h"
#include "symbols/elf/debug_file.h"
#include "symbols/kernel/build_id.h"

enum {
	MODULE_LIMIT = 8192,
	PAGE_BYTES = 4096,
};

// perf has "[snd_hda]" or "/lib/modules/.../snd-hda.ko.xz" for the module snd_hda.
static char *name_of(const char *path)
{
	const char *start = path[0] == '[' ? path + 1 : basename(path);
	char *name = xstrndup(start, strcspn(start, "]."));

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

// Takes over `name`.
static struct loaded_module *add(struct loaded_modules *modules, char *name, const char *path,
				 const char *build_id)
{
	struct loaded_module *added = NEW(struct loaded_module);

	added->module = (struct code_module){ name, xstrdup(path[0] == '/' ? path : name),
					      recorded_build_id(build_id), true };
	return *VECTOR_PUSH(&modules->list, added);
}

void loaded_modules_record(struct loaded_modules *modules, const struct recorded_file *file,
			   uint64_t start, uint64_t end)
{
	if (start >= end || modules->list.count >= MODULE_LIMIT)
		return;
	AUTO_FREE char *name = name_of(file->path);

	VECTOR_FOR_EACH(known, &modules->list)
		if ((*known)->start == start && strcmp((*known)->module.name, name) == 0)
			return;
	struct loaded_module *added = add(modules, TAKE(name), file->path, file->build_id);

	added->start = start;
	added->end = end;
}

void loaded_modules_deinit(struct loaded_modules *modules)
{
	VECTOR_FOR_EACH(entry, &modules->list) {
		free((char *)(*entry)->module.name);
		free((char *)(*entry)->module.path);
		free((char *)(*entry)->module.build_id);
		free((*entry)->absence);
		free(*entry);
	}
	VECTOR_DEINIT(&modules->list);
	VECTOR_DEINIT(&modules->listed);
}

// A module that is rebuilt and loaded again often gets its old address.
static bool runs_another_build(const struct code_module *module)
{
	AUTO_FREE char *running = NULL;

	if (module->build_id)
		error_free(kernel_build_id_read(KERNEL_LIVE_SYSFS, module->name, &running));
	return running && !build_id_matches(module->build_id, running);
}

// Without a `modules` file, a listed module starts at its first symbol.
static struct loaded_module *match(struct loaded_modules *modules,
				   const struct kernel_listing *listing,
				   const struct kernel_module *listed)
{
	bool is_displaced = false;

	VECTOR_FOR_EACH(entry, &modules->list) {
		struct loaded_module *recorded = *entry;
		bool is_here = recorded->end && listed->start - recorded->start < PAGE_BYTES;

		if (is_here && strcmp(recorded->module.name, listed->name) == 0)
			return listing->is_live && runs_another_build(&recorded->module) ? NULL
											 : recorded;
		is_displaced |= is_here || recorded->start - listed->start < listed->size;
	}
	if (is_displaced || !listing->is_of_boot)
		return NULL;
	return add(modules, xstrdup(listed->name), "", NULL);
}

void loaded_modules_match(struct loaded_modules *modules, const struct kernel_listing *listing)
{
	if (!listing->symbols)
		return;
	VECTOR_FOR_EACH(listed, &listing->symbols->modules) {
		struct loaded_module *module = listed->kind == KERNEL_MODULE_OWN || listing->shift
						       ? NULL
						       : match(modules, listing, listed);

		VECTOR_PUSH(&modules->listed, module);
		if (module)
			module->has_names = true;
	}
}

static void read_file(struct loaded_module *loaded, const struct code_roots *roots,
		      struct span_table *spans)
{
	const struct code_module *module = &loaded->module;
	CLEANUP(candidates_deinit) struct candidates found;
	size_t known = spans->symbols.count;

	candidates_init(&found, roots, module->build_id);
	if (module->path[0] == '/')
		candidates_add_path(&found, "%s", module->path);
	candidates_add_copies(&found);
	candidates_add_debug_files(&found);
	while (spans->symbols.count == known && candidates_next(&found))
		if (!found.outline->segments.count)
			file_symbols_add_outline(spans, found.outline, module, loaded->start);
	loaded->has_names = spans->symbols.count > known;
	loaded->is_unchecked = loaded->has_names && !module->build_id && !roots->search.is_live;
	loaded->fault = found.fault;
}

void loaded_modules_read_files(struct loaded_modules *modules, const struct code_roots *roots,
			       struct span_table *spans)
{
	VECTOR_FOR_EACH(entry, &modules->list)
		if (!(*entry)->has_names)
			read_file(*entry, roots, spans);
}

struct loaded_module *loaded_modules_find(const struct loaded_modules *modules, uint64_t address)
{
	struct loaded_module *nearest = NULL;

	VECTOR_FOR_EACH(entry, &modules->list)
		if ((*entry)->start <= address && address < (*entry)->end &&
		    (!nearest || (*entry)->start > nearest->start))
			nearest = *entry;
	return nearest;
}
