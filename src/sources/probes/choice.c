#include "sources/probes/choice.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/units.h"
#include "sources/kernel/tracefs.h"
#include "sources/probes/assessor.h"
#include "sources/probes/names.h"
#include "sources/probes/places.h"

struct probe_choice_details {
	struct btf_index types; // holds the names of fields, and modules' descriptors
	VECTOR(struct probe_spec) specs;
	place_list places; // as each spec gave them, so some may be there twice
};

static uint64_t address_of(const struct place *place)
{
	return place->symbol->address + place->offset;
}

// Of two specs for one place, the more explicit comes first, and else the earlier.
static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (address_of(a) != address_of(b))
		return address_of(a) < address_of(b) ? -1 : 1;
	if (!a->spec->name != !b->spec->name)
		return a->spec->name ? -1 : 1;
	if (a->spec->is_glob != b->spec->is_glob)
		return a->spec->is_glob ? 1 : -1;
	return (a->spec > b->spec) - (a->spec < b->spec);
}

static struct error *find_places(struct probe_choice *choice, struct assessor *assessor)
{
	struct probe_choice_details *details = choice->details;

	VECTOR_FOR_EACH(spec, &details->specs)
		TRY(probe_places_find(&details->places, spec, choice->symbols, &details->types));
	VECTOR_FOR_EACH(place, &details->places)
		if (place->offset == ENDBR_SIZE &&
		    ftrace_list_shows_endbr(&assessor->ftrace, place->symbol))
			place->offset = 0;
	VECTOR_SORT(&details->places, compare_places);
	return NULL;
}

static struct error *check_names(const struct probe_choice *choice)
{
	const place_list *places = &choice->details->places;

	VECTOR_FOR_EACH(place, places) {
		const char *name = place->spec->name;

		for (const struct place *other = places->items; name && other < place; other++) {
			if (!other->spec->name || (strcmp(name, other->spec->name) == 0) ==
							  (address_of(place) == address_of(other)))
				continue;
			return error_remedy(error_new("'%s' clashes with '%s'", place->spec->text,
						      other->spec->text),
					    "give each place one name, and each name one place");
		}
	}
	return NULL;
}

static char *name_of(const struct place *place)
{
	if (place->spec->name || !place->offset)
		return xstrdup(place->spec->name ?: place->symbol->name);
	return xasprintf("%s+0x%" PRIx64, place->symbol->name, place->offset);
}

static void match_values(struct probe_choice *choice, const struct probe_options *options,
			 struct kernel_probe *probe)
{
	const char *module = choice->symbols->modules.items[probe->symbol->module].name;

	for (size_t i = 0; i < options->with_values_count && !probe->offset; i++) {
		const struct pattern *pattern = &options->with_values[i];

		if ((kernel_name_matches(pattern->function, probe->name) ||
		     kernel_name_matches(pattern->function, probe->symbol->name)) &&
		    kernel_module_matches(pattern->module, module))
			probe->wants_values = choice->values_matched.items[i] = true;
	}
}

static struct error *refused_spec(const struct probe_spec *spec, const struct kernel_probe *probe)
{
	struct error *error = error_new("cannot probe %s: %s", probe->symbol->name, probe->refusal);

	if (spec->is_glob)
		error_context(error, "all that '%s' matches is refused", spec->text);
	return error_remedy(error, "probe a function that calls it; `weft list --kernel GLOB` "
				   "shows which can be probed");
}

// Returns the refusal of the first spec that gives no probe that can be attached. A name that
// stands for several functions, like a glob, is satisfied by one of them.
static struct error *add_probes(struct probe_choice *choice, const struct probe_options *options,
				struct assessor *assessor)
{
	const struct probe_choice_details *details = choice->details;
	AUTO_FREE size_t *best = xcalloc(details->specs.count + 1, sizeof(*best)); // index + 1

	VECTOR_FOR_EACH(place, &details->places) {
		size_t *own_best = &best[place->spec - details->specs.items];

		if (place == details->places.items || address_of(place - 1) != address_of(place)) {
			struct kernel_probe probe = { name_of(place), place->symbol,
						      place->offset };

			match_values(choice, options, &probe);
			assess_probe(assessor, &probe);
			VECTOR_PUSH(&choice->probes, probe);
		}
		struct kernel_probe *probe = &choice->probes.items[choice->probes.count - 1];

		probe->is_named |= !place->spec->is_glob && !probe->refusal;
		if (!*own_best || !probe->refusal)
			*own_best = choice->probes.count;
	}
	for (size_t i = 0; i < details->specs.count; i++)
		if (best[i] && choice->probes.items[best[i] - 1].refusal)
			return refused_spec(&details->specs.items[i],
					    &choice->probes.items[best[i] - 1]);
	return NULL;
}

static enum mechanism first_choice(unsigned mechanisms, size_t probes)
{
	if (probes > FEW_PROBES_MAX && mechanisms & MECHANISM(MECHANISM_KPROBE_MULTI))
		return MECHANISM_KPROBE_MULTI;
	if (mechanisms & MECHANISM(MECHANISM_FENTRY))
		return MECHANISM_FENTRY;
	return mechanisms & MECHANISM(MECHANISM_KPROBE) ? MECHANISM_KPROBE : MECHANISM_KPROBE_MULTI;
}

static struct error *rank_mechanisms(struct probe_choice *choice)
{
	size_t count = 0, singles = 0;

	VECTOR_FOR_EACH(probe, &choice->probes)
		count += !probe->refusal;
	VECTOR_FOR_EACH(probe, &choice->probes) {
		probe->mechanism = first_choice(probe->mechanisms, count);
		singles += !probe->refusal && probe->mechanism != MECHANISM_KPROBE_MULTI;
	}
	if (count > PROBES_MAX)
		return error_remedy(error_new("%s kernel probes are over the limit of %s",
					      format_count(count).text,
					      format_count(PROBES_MAX).text),
				    "choose fewer functions");
	if (singles > SINGLE_PROBES_MAX)
		return error_remedy(
			error_new("%s kernel probes without kprobe-multi are over the limit of %d",
				  format_count(singles).text, SINGLE_PROBES_MAX),
			"choose fewer functions; `weft doctor` says if kprobe-multi can be had");
	return NULL;
}

static struct error *object(struct probe_choice *choice, const struct probe_options *options,
			    struct error *objection)
{
	if (!options->only_lists)
		return objection;
	choice->objection = error_first(choice->objection, objection);
	return NULL;
}

static struct error *choose(struct probe_choice *choice, const struct probe_options *options,
			    const struct kernel_view *kernel)
{
	TRY(kernel_symbols_read(kernel->symbols_folder, &choice->symbols));

	CLEANUP(assessor_deinit) struct assessor assessor;

	assessor_init(&assessor, kernel, choice->symbols, &choice->details->types);
	TRY(find_places(choice, &assessor));
	TRY(check_names(choice));
	TRY(object(choice, options, add_probes(choice, options, &assessor)));
	return object(choice, options, rank_mechanisms(choice));
}

static struct probe_choice *empty_choice(const struct probe_options *options,
					 const char *btf_folder)
{
	struct probe_choice *choice = NEW(struct probe_choice);

	choice->details = NEW(struct probe_choice_details);
	choice->details->types.folder = btf_folder;
	while (choice->values_matched.count < options->with_values_count)
		VECTOR_PUSH(&choice->values_matched, false);
	return choice;
}

static struct error *parse_specs(struct probe_choice *choice, const struct probe_options *options)
{
	VECTOR_FOR_EACH(text, &options->specs)
		TRY(probe_spec_init(VECTOR_PUSH(&choice->details->specs, (struct probe_spec){ 0 }),
				    *text));
	return NULL;
}

struct error *probe_choice_create_for(const struct kernel_view *kernel,
				      const struct probe_options *options,
				      struct probe_choice **choice)
{
	AUTO_DESTROY(probe_choice)
	struct probe_choice *made = empty_choice(options, kernel->btf_folder);

	TRY(parse_specs(made, options));
	TRY(choose(made, options, kernel));
	*choice = TAKE(made);
	return NULL;
}

struct error *probe_choice_create(const struct probe_options *options, struct probe_choice **choice)
{
	AUTO_DESTROY(probe_choice)
	struct probe_choice *made = empty_choice(options, KERNEL_BTF_FOLDER);
	unsigned mechanisms = options->mechanisms ?: ALL_MECHANISMS;

	TRY(parse_specs(made, options));
	TRY(object(made, options, mechanisms_narrow(&mechanisms, &made->details->types)));

	AUTO_CLOSE int tracefs = mechanisms ? tracefs_open() : -1;
	AUTO_CLOSE int debugfs = mechanisms ? debugfs_open() : -1;
	const struct kernel_view kernel = {
		"/proc", KERNEL_BTF_FOLDER, tracefs, debugfs, mechanisms, trampoline_words_max(),
	};

	TRY(choose(made, options, &kernel));
	*choice = TAKE(made);
	return NULL;
}

void probe_choice_destroy(struct probe_choice *choice)
{
	struct probe_choice_details *details = choice->details;

	VECTOR_FOR_EACH(probe, &choice->probes) {
		free(probe->name);
		probe_types_deinit(&probe->types);
	}
	VECTOR_DEINIT(&choice->probes);
	VECTOR_DEINIT(&choice->values_matched);
	error_free(choice->objection);
	if (choice->symbols)
		kernel_symbols_destroy(choice->symbols);
	VECTOR_FOR_EACH(spec, &details->specs)
		probe_spec_deinit(spec);
	VECTOR_DEINIT(&details->specs);
	VECTOR_DEINIT(&details->places);
	btf_index_deinit(&details->types);
	free(details);
	free(choice);
}

bool probe_matches(const struct probe_choice *choice, const struct kernel_probe *probe,
		   const struct pattern *pattern)
{
	return probe->mechanisms &&
	       pattern_matches_function(pattern, probe->name,
					probe->offset ? NULL : probe->symbol->name) &&
	       pattern_matches_module(pattern,
				      choice->symbols->modules.items[probe->symbol->module].name);
}

bool probe_choice_has_match(const struct probe_choice *choice, const struct pattern *pattern)
{
	VECTOR_FOR_EACH(probe, &choice->probes)
		if (probe_matches(choice, probe, pattern))
			return true;
	return false;
}
