#include "analysis/diff/pairing.h"

#include "analysis/partial.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "base/text_set.h"

struct matcher {
	struct trace *const *traces;
	struct text_set modules;    // by name, and the new trace's first
	uint32_t *module_of[SIDES]; // numbers among those
	struct text_set names;      // without suffixes
	struct text_set files;      // without folders
	struct map shared_names;    // the keys that several files of one trace have
};

static uint32_t name_number(struct matcher *matcher, const char *name)
{
	AUTO_FREE char *plain = xstrdup(name);

	cut_clone_suffix(plain);
	return text_set_add(&matcher->names, *plain ? plain : name);
}

static uint64_t key_of(struct matcher *matcher, enum side side, uint32_t module, const char *name)
{
	return (uint64_t)matcher->module_of[side][module] << 32 | name_number(matcher, name);
}

// Counts from 1; 0 if the file is unknown.
static uint32_t file_number(struct matcher *matcher, const struct trace_function *function)
{
	return function->file ? text_set_add(&matcher->files, basename(function->file)) + 1 : 0;
}

static const struct trace_module *find_module(const struct matcher *matcher, enum side side,
					      uint32_t number)
{
	const struct trace *trace = matcher->traces[side];

	for (size_t i = 0; i < trace->modules.count; i++)
		if (matcher->module_of[side][i] == number)
			return &trace->modules.items[i];
	return NULL;
}

// Of the modules that only the new trace has, the one with most of this old one's functions.
static uint32_t find_successor(struct matcher *matcher, const struct map *module_of_name,
			       uint32_t module)
{
	AUTO_FREE size_t *votes = xcalloc(matcher->modules.texts.count, sizeof(*votes));
	uint32_t best = matcher->module_of[OLD][module];

	VECTOR_FOR_EACH(function, &matcher->traces[OLD]->functions) {
		if (function->module != module)
			continue;

		const uint64_t *other =
			map_find(module_of_name, name_number(matcher, function->name));

		if (other && ++votes[*other] > votes[best])
			best = (uint32_t)*other;
	}
	return best;
}

static void match_modules(struct matcher *matcher)
{
	CLEANUP(map_deinit) struct map module_of_name = { 0 };

	for (int side = NEW; side >= OLD; side--) {
		const struct trace *trace = matcher->traces[side];

		matcher->module_of[side] = xcalloc(trace->modules.count + 1, sizeof(uint32_t));
		for (size_t i = 0; i < trace->modules.count; i++)
			matcher->module_of[side][i] =
				text_set_add(&matcher->modules, trace->modules.items[i].name);
	}
	VECTOR_FOR_EACH(function, &matcher->traces[NEW]->functions) {
		uint32_t module = matcher->module_of[NEW][function->module];

		if (!find_module(matcher, OLD, module))
			*map_insert(&module_of_name, name_number(matcher, function->name)) = module;
	}
	for (uint32_t i = 0; i < matcher->traces[OLD]->modules.count; i++)
		if (!find_module(matcher, NEW, matcher->module_of[OLD][i]))
			matcher->module_of[OLD][i] = find_successor(matcher, &module_of_name, i);
}

// Files tell namesakes apart only if both traces know all of theirs.
static void find_shared_names(struct matcher *matcher)
{
	CLEANUP(map_deinit) struct map without_file = { 0 };

	for (enum side side = OLD; side < SIDES; side++) {
		CLEANUP(map_deinit) struct map file_of_key = { 0 };

		VECTOR_FOR_EACH(function, &matcher->traces[side]->functions) {
			uint64_t key = key_of(matcher, side, function->module, function->name);
			uint64_t *known = map_insert(&file_of_key, key);
			uint32_t file = file_number(matcher, function);

			if (!file) {
				map_insert(&without_file, key);
				map_remove(&matcher->shared_names, key);
			} else if (*known && *known != file && !map_find(&without_file, key)) {
				map_insert(&matcher->shared_names, key);
			}
			*known = file;
		}
	}
}

// Of one build, any difference in number is a choice. Builds differ by themselves, but not by half.
static bool choices_differ(const struct trace_module *old, const struct trace_module *new)
{
	uint64_t a = old ? old->functions[TRACING_FULL] : 0;
	uint64_t b = new ? new->functions[TRACING_FULL] : 0;

	if (old && new && old->build_id &&new->build_id && !strcmp(old->build_id, new->build_id))
		return a != b;
	return larger(a, b) > 2 * smaller(a, b);
}

static void add_functions(struct pairing *pairing, struct matcher *matcher, struct text_set *labels,
			  enum side side, struct time_window window)
{
	const struct trace *trace = matcher->traces[side];

	pairing->pair_of[side] = xcalloc(trace->functions.count + 1, sizeof(uint32_t));
	for (size_t i = 0; i < trace->functions.count; i++) {
		const struct trace_function *function = &trace->functions.items[i];
		uint64_t key = key_of(matcher, side, function->module, function->name);
		bool is_shared = map_find(&matcher->shared_names, key);
		AUTO_FREE char *label = xasprintf("%llx %u", (unsigned long long)key,
						  is_shared ? file_number(matcher, function) : 0);
		uint32_t number = text_set_add(labels, label);

		if (number == pairing->pairs.count)
			VECTOR_PUSH(
				&pairing->pairs,
				(struct pair){ xstrdup(matcher->names.texts.items[(uint32_t)key]),
					       trace->modules.items[function->module].name,
					       is_shared ? basename(function->file) : NULL });
		pairing->pair_of[side][i] = number;
		pairing->pairs.items[number].is_in[side] = true;
		if (function_is_partial(function, window))
			pairing->pairs.items[number].obstacle = OBSTACLE_PARTIAL;
	}
}

static void find_obstacles(struct pairing *pairing, struct matcher *matcher, enum side side)
{
	const struct trace *trace = matcher->traces[side], *other = matcher->traces[!side];
	CLEANUP(map_deinit) struct map omitted = { 0 };
	CLEANUP(map_deinit) struct map omitted_there = { 0 };

	VECTOR_FOR_EACH(omission, &trace->omissions)
		*map_insert(&omitted, key_of(matcher, side, omission->module, omission->name)) =
			omission->tracing;
	VECTOR_FOR_EACH(omission, &other->omissions)
		map_insert(&omitted_there,
			   key_of(matcher, !side, omission->module, omission->name));
	for (size_t i = 0; i < trace->functions.count; i++) {
		const struct trace_function *function = &trace->functions.items[i];
		struct pair *pair = &pairing->pairs.items[pairing->pair_of[side][i]];
		uint64_t key = key_of(matcher, side, function->module, function->name);
		const uint64_t *tracing = map_find(&omitted, key);

		if (tracing && *tracing == TRACING_ENTRY_ONLY)
			pair->obstacle = OBSTACLE_ENTRY_ONLY;
		if (pair->is_in[!side])
			continue;

		const struct trace_module *own = &trace->modules.items[function->module];
		const struct trace_module *there = find_module(matcher, !side, key >> 32);
		bool was_not_chosen =
			choices_differ(own, there) &&
			(!there || there->functions[TRACING_FULL] < own->functions[TRACING_FULL]);

		pairing->choices_differ |= was_not_chosen;
		if (was_not_chosen || map_find(&omitted_there, key))
			pair->obstacle = OBSTACLE_UNTRACED;
	}
}

static void find_namesakes(struct pairing *pairing, struct matcher *matcher)
{
	AUTO_FREE uint32_t *uses = xcalloc(matcher->names.texts.count + 1, sizeof(*uses));

	VECTOR_FOR_EACH(pair, &pairing->pairs)
		uses[text_set_find(&matcher->names, pair->name)]++;
	VECTOR_FOR_EACH(pair, &pairing->pairs)
		pair->has_namesake = uses[text_set_find(&matcher->names, pair->name)] > 1;
}

void pair_functions(struct pairing *pairing, struct trace *const traces[SIDES],
		    struct time_window window)
{
	struct matcher matcher = { traces };
	CLEANUP(text_set_deinit) struct text_set labels = { 0 };

	match_modules(&matcher);
	find_shared_names(&matcher);
	add_functions(pairing, &matcher, &labels, NEW, window);
	add_functions(pairing, &matcher, &labels, OLD, window);
	find_obstacles(pairing, &matcher, OLD);
	find_obstacles(pairing, &matcher, NEW);
	find_namesakes(pairing, &matcher);

	text_set_deinit(&matcher.modules);
	text_set_deinit(&matcher.names);
	text_set_deinit(&matcher.files);
	map_deinit(&matcher.shared_names);
	free(matcher.module_of[OLD]);
	free(matcher.module_of[NEW]);
}

void pairing_deinit(struct pairing *pairing)
{
	VECTOR_FOR_EACH(pair, &pairing->pairs)
		free(pair->name);
	VECTOR_DEINIT(&pairing->pairs);
	free(pairing->pair_of[OLD]);
	free(pairing->pair_of[NEW]);
}
