#include "sources/probes/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "sources/kernel/programs.h"

_Static_assert((int)PROBE_WORDS == PROBE_ARGUMENT_WORDS, "both are the registers");
_Static_assert(PROBES_MAX <= UINT16_MAX, "a record holds the number");

static const char *const program_names[MECHANISMS][2] = {
	[MECHANISM_FENTRY] = { "fentry_enter", "fentry_return" },
	[MECHANISM_KPROBE_MULTI] = { "multi_enter", "multi_return" },
	[MECHANISM_KPROBE] = { "kprobe_enter", "kprobe_return" },
};

static const char *const finder_names[] = { "find_at_call", "find_at_switch" };

static struct bpf_map *map_named(const struct probe_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

struct bpf_program *probe_program(const struct probe_programs *programs, enum mechanism mechanism,
				  bool is_return)
{
	return bpf_object__find_program_by_name(programs->object,
						program_names[mechanism][is_return]);
}

static bool needs_finders(const struct kernel_config *config)
{
	return (config->attach_pid || config->all_processes) && !config->with_syscalls;
}

static void choose_programs(const struct probe_programs *programs,
			    const struct kernel_config *config, const struct probe_choice *choice)
{
	unsigned needed = 0;

	VECTOR_FOR_EACH(probe, &choice->probes)
		needed |= probe->mechanisms;
	for (enum mechanism mechanism = 0; mechanism < MECHANISMS; mechanism++)
		for (int is_return = 0; is_return < 2; is_return++)
			bpf_program__set_autoload(probe_program(programs, mechanism, is_return),
						  needed & MECHANISM(mechanism));
	for (size_t i = 0; i < ARRAY_LENGTH(finder_names); i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(programs->object, finder_names[i]),
			needs_finders(config));
}

static struct probe_settings settings_for(const struct kernel_probe *probe)
{
	const struct probe_types *types = &probe->types;
	struct probe_settings settings = { probe->symbol->address,
					   .wants_values =
						   types->signature.count > FIRST_ARGUMENT_FIELD };
	size_t strings = 0;

	memset(settings.string_words, PROBE_WORDS, sizeof(settings.string_words));
	for (uint32_t i = FIRST_ARGUMENT_FIELD;
	     i < types->signature.count && strings < PROBE_STRINGS; i++) {
		uint8_t word = types->word_of_argument[i - FIRST_ARGUMENT_FIELD];

		if (types->signature.fields[i].kind == VALUE_STRING && word != NO_WORD)
			settings.string_words[strings++] = word;
	}
	return settings;
}

static void *map_array(const struct probe_programs *programs, const char *name, size_t size)
{
	void *array = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_map__fd(map_named(programs, name)), 0);

	return array == MAP_FAILED ? NULL : array;
}

static struct error *map_arrays(struct probe_programs *programs, const struct probe_choice *choice)
{
	programs->settings_size = choice->probes.count * sizeof(*programs->settings);
	programs->settings = map_array(programs, "weft_probes", programs->settings_size);
	programs->ring = map_array(programs, "weft_hits", sizeof(*programs->ring));
	if (!programs->settings || !programs->ring)
		return programs_refusal("share a BPF map");
	for (size_t i = 0; i < choice->probes.count; i++)
		programs->settings[i] = settings_for(&choice->probes.items[i]);
	return NULL;
}

static struct error *attach_finders(struct probe_programs *programs)
{
	for (size_t i = 0; i < ARRAY_LENGTH(finder_names); i++) {
		struct bpf_link *link = bpf_program__attach(
			bpf_object__find_program_by_name(programs->object, finder_names[i]));

		if (!link)
			return programs_refusal("attach a BPF program");
		VECTOR_PUSH(&programs->finders, link);
	}
	return NULL;
}

struct error *probe_programs_init(struct probe_programs *programs, const struct programs *own,
				  const struct probe_choice *choice)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "weft");

	*programs = (struct probe_programs){ programs_open("probes.bpf.o", &options) };
	if (!programs->object ||
	    bpf_map__set_initial_value(map_named(programs, ".rodata"), &own->config,
				       sizeof(own->config)) ||
	    bpf_map__set_max_entries(map_named(programs, "weft_probes"),
				     (uint32_t)choice->probes.count))
		return error_errno("cannot prepare the probes' BPF programs");
	TRY(programs_share_maps(own, programs->object));
	choose_programs(programs, &own->config, choice);
	if (bpf_object__load(programs->object))
		return programs_refusal("load the probes' BPF programs");
	TRY(map_arrays(programs, choice));
	return needs_finders(&own->config) ? attach_finders(programs) : NULL;
}

void probe_programs_deinit(struct probe_programs *programs)
{
	VECTOR_FOR_EACH(link, &programs->finders)
		bpf_link__destroy(*link);
	VECTOR_DEINIT(&programs->finders);
	if (programs->settings)
		munmap(programs->settings, programs->settings_size);
	if (programs->ring)
		munmap(programs->ring, sizeof(*programs->ring));
	bpf_object__close(programs->object);
}

// The verifier reads a frozen map as constants.
static struct error *freeze_constants(const struct trampoline_constants *constants, int *fd)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_RDONLY_PROG);
	const uint32_t key = 0;

	*fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "weft_clone", sizeof(key), sizeof(*constants), 1,
			     &options);
	if (*fd < 0 || bpf_map_update_elem(*fd, &key, constants, BPF_ANY) || bpf_map_freeze(*fd))
		return error_errno("cannot make a BPF map");
	return NULL;
}

// The pattern's instructions are already fitted to this kernel and to the maps.
struct error *probe_programs_clone(const struct probe_programs *programs,
				   const struct kernel_probe *probe, uint32_t number,
				   bool is_return, int *fd)
{
	const struct bpf_program *pattern = probe_program(programs, MECHANISM_FENTRY, is_return);
	const struct probe_types *types = &probe->types;
	enum value_kind result = types->signature.fields[RESULT_FIELD].kind;
	const struct trampoline_constants constants = {
		number, types->argument_words,
		result != VALUE_VOID && result != VALUE_OPAQUE ? types->argument_words : NO_WORD
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = is_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
		    .attach_btf_id = types->btf_id, .attach_btf_obj_fd = (uint32_t)types->btf_fd);
	size_t count = bpf_program__insn_cnt(pattern);
	AUTO_FREE struct bpf_insn *code = memcpy(
		xcalloc(count, sizeof(*code)), bpf_program__insns(pattern), count * sizeof(*code));
	int patterns_constants = bpf_map__fd(map_named(programs, ".rodata.clone"));
	AUTO_CLOSE int own_constants = -1;

	TRY(freeze_constants(&constants, &own_constants));
	for (struct bpf_insn *load = code; load < code + count; load++)
		if (load->code == (BPF_LD | BPF_DW) && load->src_reg == BPF_PSEUDO_MAP_VALUE &&
		    load->imm == patterns_constants)
			load->imm = own_constants;
	*fd = bpf_prog_load(BPF_PROG_TYPE_TRACING, is_return ? "weft_fexit" : "weft_fentry",
			    "Dual MIT/GPL", code, count, &options);
	return *fd < 0 ? error_errno("the kernel refuses %s", is_return ? "fexit" : "fentry")
		       : NULL;
}
