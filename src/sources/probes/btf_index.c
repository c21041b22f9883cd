#include "sources/probes/btf_index.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <string.h>

#include "base/memory.h"
#include "sources/probes/names.h"

enum {
	MODULE_NAME_SIZE = 64
};

// The kernel shows its objects only to CAP_SYS_ADMIN.
static int open_in_kernel(const char *module)
{
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		AUTO_CLOSE int fd = bpf_btf_get_fd_by_id(id);
		char name[MODULE_NAME_SIZE] = "";
		struct bpf_btf_info facts = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(facts);

		if (fd >= 0 && bpf_obj_get_info_by_fd(fd, &facts, &size) == 0 && facts.kernel_btf &&
		    strcmp(name, module) == 0)
			return take_fd(&fd);
	}
	return -1;
}

static void index_functions(struct module_btf *module)
{
	const struct btf *base = btf__base_btf(module->btf);
	uint32_t end = btf__type_cnt(module->btf);

	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(module->btf, id);
		size_t known = module->functions.count;

		if (!btf_is_func(type))
			continue;
		uint64_t *entry = map_insert(
			&module->functions,
			kernel_name_hash(btf__name_by_offset(module->btf, type->name_off)));

		*entry = module->functions.count > known ? id : 0;
	}
}

static const struct module_btf *find_or_read(struct btf_index *index, const char *name,
					     const struct module_btf *own)
{
	VECTOR_FOR_EACH(known, &index->modules)
		if (strcmp((*known)->name, name) == 0)
			return *known;
	AUTO_FREE char *path = xasprintf("%s/%s", index->folder, name);
	struct module_btf *module = NEW(struct module_btf);

	*module = (struct module_btf){ xstrdup(name), .fd = -1 };
	if (!own || own->btf)
		module->btf = btf__parse_raw_split(path, own ? own->btf : NULL);
	if (module->btf)
		index_functions(module);
	if (module->btf && own)
		module->fd = open_in_kernel(name);
	return *VECTOR_PUSH(&index->modules, module);
}

const struct module_btf *btf_index_module(struct btf_index *index, const char *module)
{
	return find_or_read(index, module, find_or_read(index, KERNEL_OWN_MODULE, NULL));
}

// The kernel's own goes last, as the others build on it.
void btf_index_deinit(struct btf_index *index)
{
	while (index->modules.count) {
		struct module_btf *module = index->modules.items[--index->modules.count];

		btf__free(module->btf);
		cleanup_close(&module->fd);
		map_deinit(&module->functions);
		free(module->name);
		free(module);
	}
	VECTOR_DEINIT(&index->modules);
}

uint32_t module_btf_function(const struct module_btf *module, const char *name)
{
	const uint64_t *id = map_find(&module->functions, kernel_name_hash(name));

	return id ? (uint32_t)*id : 0;
}
