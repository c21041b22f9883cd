#include "sources/probes/prototype.h"

#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sources/cpu.h"

enum {
	WORD_SIZE = 8,
	REGISTER_PAIR_SIZE = 16, // anything larger travels in memory
	QUALIFIERS_MAX = 32,
};

// Strips typedefs and qualifiers. Void is type 0, whose kind is BTF_KIND_UNKN.
static const struct btf_type *plain_type(const struct btf *btf, uint32_t id, bool *is_const)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; i < QUALIFIERS_MAX && type; i++) {
		if (!btf_is_mod(type) && !btf_is_typedef(type))
			return type;
		if (is_const && btf_is_const(type))
			*is_const = true;
		type = btf__type_by_id(btf, type->type);
	}
	return btf__type_by_id(btf, 0);
}

static uint32_t size_of(const struct btf_type *type)
{
	if (btf_is_void(type))
		return 0;
	return btf_is_ptr(type) ? WORD_SIZE : type->size;
}

static bool is_scalar(const struct btf_type *type)
{
	return btf_is_ptr(type) ||
	       ((btf_is_int(type) || btf_is_any_enum(type)) && type->size <= WORD_SIZE);
}

static bool is_char(const struct btf *btf, const struct btf_type *type)
{
	return btf_is_int(type) && strcmp(btf__name_by_offset(btf, type->name_off), "char") == 0;
}

static enum value_kind kind_of(const struct btf *btf, const struct btf_type *type)
{
	bool is_const = false;

	if (!is_scalar(type))
		return btf_is_void(type) ? VALUE_VOID : VALUE_OPAQUE;
	if (btf_is_ptr(type))
		return is_char(btf, plain_type(btf, type->type, &is_const)) && is_const
			       ? VALUE_STRING
			       : VALUE_POINTER;
	if (btf_is_any_enum(type))
		return btf_kflag(type) ? VALUE_SIGNED : VALUE_UNSIGNED;
	if (btf_int_encoding(type) & BTF_INT_BOOL)
		return VALUE_BOOL;
	if (is_char(btf, type))
		return VALUE_CHAR;
	return btf_int_encoding(type) & BTF_INT_SIGNED ? VALUE_SIGNED : VALUE_UNSIGNED;
}

static void add_enumerators(struct field *field, const struct btf *btf, const struct btf_type *type)
{
	field->enumerator_count = MIN(btf_vlen(type), ENUMERATORS_MAX);
	field->enumerators = xcalloc(field->enumerator_count + 1, sizeof(*field->enumerators));
	for (uint32_t i = 0; i < field->enumerator_count; i++) {
		bool is_wide = btf_is_enum64(type);
		uint32_t name = is_wide ? btf_enum64(type)[i].name_off : btf_enum(type)[i].name_off;
		uint64_t bits = is_wide           ? btf_enum64_value(&btf_enum64(type)[i])
				: btf_kflag(type) ? (uint64_t)btf_enum(type)[i].val
						  : (uint32_t)btf_enum(type)[i].val;

		field->enumerators[i] = (struct enumerator){ field_bits(field, bits),
							     btf__name_by_offset(btf, name) };
	}
}

static struct field field_of(const struct btf *btf, const struct btf_type *type, const char *name)
{
	struct field field = { name, kind_of(btf, type), is_scalar(type) ? size_of(type) : 0 };

	if (btf_is_any_enum(type))
		add_enumerators(&field, btf, type);
	return field;
}

static struct field result_field(const struct btf *btf, const struct btf_type *type)
{
	struct field field = field_of(btf, type, "");

	if (btf_is_ptr(type))
		field.kind = VALUE_POINTER_OR_ERROR;
	else if (btf_is_int(type) && field.kind == VALUE_SIGNED && field.size >= sizeof(int))
		field.kind = VALUE_SIGNED_OR_ERROR;
	return field;
}

// As btf_distill_func_proto has it in Linux 6.1 and 6.12, which take no union.
static bool trampoline_takes(const struct btf_type *type)
{
	return is_scalar(type) ||
	       (btf_is_struct(type) && type->size && type->size <= REGISTER_PAIR_SIZE);
}

static void add_arguments(struct probe_types *types, const struct btf *btf,
			  const struct btf_type *prototype, bool wanted)
{
	const struct btf_type *result = plain_type(btf, prototype->type, NULL);
	uint32_t word = this_cpu.large_result_takes_word && size_of(result) > REGISTER_PAIR_SIZE;
	uint32_t saved = 0;

	for (uint32_t i = 0; i < btf_vlen(prototype); i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const struct btf_type *type = plain_type(btf, parameter->type, NULL);
		uint32_t words = howmany(size_of(type), WORD_SIZE);

		types->suits_trampoline &= trampoline_takes(type);
		if (btf_is_void(type)) // stands for "..."
			break;
		if (this_cpu.aligns_register_pairs && btf_is_int(type) && words == 2)
			word += word % 2;
		if (wanted && types->signature.count < SIGNATURE_FIELDS_MAX) {
			types->word_of_argument[i] =
				is_scalar(type) && word < PROBE_ARGUMENT_WORDS ? word : NO_WORD;
			types->signature.fields[types->signature.count++] =
				field_of(btf, type, btf__name_by_offset(btf, parameter->name_off));
		}
		saved += words;
		// A pair that finds one register left goes to the stack. The next argument is then
		// not the same word to a kprobe and to a trampoline, and is not shown.
		if (size_of(type) > REGISTER_PAIR_SIZE)
			word += this_cpu.large_argument_takes_word;
		else if (!btf_is_float(type))
			word += words;
	}
	types->argument_words = MIN(saved, UINT8_MAX);
}

void probe_types_init(struct probe_types *types, const struct btf *btf, uint32_t function,
		      bool with_arguments)
{
	const struct btf_type *prototype =
		function ? plain_type(btf, btf__type_by_id(btf, function)->type, NULL) : NULL;
	bool is_known = prototype && btf_is_func_proto(prototype);
	size_t arguments = is_known && with_arguments ? btf_vlen(prototype) : 0;

	*types = (struct probe_types){
		.signature = { 1, xcalloc(1 + arguments, sizeof(struct field)) },
		.word_of_argument = arguments ? xmalloc(arguments) : NULL,
	};
	if (!is_known) {
		types->signature.fields[RESULT_FIELD] = (struct field){ "", VALUE_OPAQUE };
		return;
	}
	const struct btf_type *result = plain_type(btf, prototype->type, NULL);

	types->btf_id = function;
	types->suits_trampoline = btf_is_void(result) || is_scalar(result);
	types->signature.fields[RESULT_FIELD] = result_field(btf, result);
	add_arguments(types, btf, prototype, arguments);
}

void probe_types_deinit(struct probe_types *types)
{
	for (uint32_t i = 0; i < types->signature.count; i++)
		free(types->signature.fields[i].enumerators);
	free(types->signature.fields);
	free(types->word_of_argument);
	*types = (struct probe_types){ 0 };
}
