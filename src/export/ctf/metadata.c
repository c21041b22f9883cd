#include "export/ctf/metadata.h"

#include <ctype.h>
#include <inttypes.h>
#include <xxhash.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

static const char preamble[] =
	"/* CTF 1.8 */\n\n"
	"typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
	"typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"
	"typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"
	"typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; base = 16; } := hex64_t;\n"
	"typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := real64_t;\n\n"
	"trace {\n"
	"\tmajor = 1;\n"
	"\tminor = 8;\n"
	"\tbyte_order = le;\n"
	"\tpacket.header := struct { uint32_t magic; uint32_t stream_id; };\n"
	"};\n\n";

// The header is LTTng's large one, for which Trace Compass has a fast path.
static const char event_header[] =
	"typealias integer { size = 32; align = 8; signed = false; map = clock.monotonic.value; }"
	" := time32_t;\n"
	"typealias integer { size = 64; align = 8; signed = false; map = clock.monotonic.value; }"
	" := time64_t;\n\n"
	"struct event_header_large {\n"
	"\tenum : uint16_t { compact = 0 ... 65534, extended = 65535 } id;\n"
	"\tvariant <id> {\n"
	"\t\tstruct { time32_t timestamp; } compact;\n"
	"\t\tstruct { uint32_t id; time64_t timestamp; } extended;\n"
	"\t} v;\n"
	"} align(8);\n\n";

const char *ctf_domain_name(enum ctf_domain domain)
{
	return domain == CTF_UST ? "ust" : "kernel";
}

PRINTF_LIKE(2, 3) static void put_formatted(struct buffer *out, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);

	buffer_put_text(out, text);
}

static void put_setting(struct buffer *out, const char *key, const char *text)
{
	if (!text)
		return;

	AUTO_FREE char *printable = text_printable(text);

	put_formatted(out, "\t%s = \"", key);
	for (const char *at = printable; *at; at++) {
		if (*at == '"' || *at == '\\')
			buffer_put_u8(out, '\\');
		buffer_put_u8(out, (uint8_t)*at);
	}
	buffer_put_text(out, "\";\n");
}

// Trace Compass chooses the names that it looks for by the tracer's name and version.
static void put_environment(struct buffer *out, enum ctf_domain domain,
			    const struct trace_header *header)
{
	buffer_put_text(out, "env {\n");
	put_setting(out, "domain", ctf_domain_name(domain));
	put_setting(out, "tracer_name", domain == CTF_UST ? "lttng-ust" : "lttng-modules");
	buffer_put_text(out, "\ttracer_major = 2;\n\ttracer_minor = 12;\n");
	put_setting(out, "hostname", header->host);
	put_setting(out, "kernel_release", header->kernel);
	put_setting(out, "weft_version", header->weft_version);
	put_setting(out, "weft_command", header->command);
	buffer_put_text(out, "};\n\n");
}

// Readers take two traces to be of one host if their clocks have the same UUID.
static void put_clock(struct buffer *out, const struct trace_header *header, uint64_t origin_ns)
{
	const uint64_t start[] = { header->start_monotonic_ns, header->start_realtime_ns };
	XXH128_hash_t hash = XXH3_128bits(start, sizeof(start));

	put_formatted(out,
		      "clock {\n"
		      "\tname = \"monotonic\";\n"
		      "\tuuid = \"%08x-%04x-8%03x-8%03x-%012" PRIx64 "\";\n"
		      "\tfreq = 1000000000;\n"
		      "\toffset_s = %" PRIu64 ";\n"
		      "\toffset = %" PRIu64 ";\n"
		      "\tabsolute = true;\n"
		      "};\n\n",
		      (uint32_t)(hash.high64 >> 32), (uint16_t)(hash.high64 >> 16),
		      (uint16_t)hash.high64 >> 4, (uint16_t)hash.low64 >> 4, hash.low64 >> 16,
		      (uint64_t)(origin_ns / NS_PER_S), (uint64_t)(origin_ns % NS_PER_S));
}

static void put_stream(struct buffer *out, enum ctf_domain domain, enum ctf_stream_kind kind)
{
	const char *virtual = domain == CTF_UST ? "v" : "";

	put_formatted(
		out,
		"stream {\n"
		"\tid = %u;\n"
		"\tpacket.context := struct {\n"
		"\t\ttime64_t timestamp_begin;\n"
		"\t\ttime64_t timestamp_end;\n"
		"\t\tuint64_t content_size;\n"
		"\t\tuint64_t packet_size;\n"
		"\t\tuint64_t packet_seq_num;\n"
		"\t\tuint64_t events_discarded;\n"
		"%s"
		"\t};\n"
		"\tevent.header := struct event_header_large;\n"
		"\tevent.context := struct { int32_t _%spid; int32_t _%stid; string _procname; };\n"
		"};\n\n",
		kind, kind == CTF_ONE_CPU ? "\t\tuint32_t cpu_id;\n" : "", virtual, virtual);
}

// Readers drop a leading underscore, so names that differ only in those count as the same.
static bool claim_identifier(struct map *taken, const char *identifier)
{
	const char *stem = identifier + strspn(identifier, "_");

	return !(*map_insert(taken, XXH3_64bits(stem, strlen(stem))))++;
}

// The caller frees the result.
static char *make_identifier(struct map *taken, const char *name, unsigned position)
{
	char *identifier = xstrdup(name);

	for (char *at = identifier; *at; at++)
		if (!isascii(*at) || !isalnum(*at))
			*at = '_';
	while (!claim_identifier(taken, identifier)) {
		AUTO_FREE char *repeated = identifier;

		identifier = xasprintf("%s_%u", repeated, position);
	}
	return identifier;
}

// Returns the part of the shape that follows them.
static const char *put_fields(struct buffer *out, const char *shape)
{
	static const char *const types[] = {
		[CTF_FLAG] = "uint8_t",      [CTF_INT] = "int32_t",
		[CTF_SIGNED] = "int64_t",    [CTF_UNSIGNED] = "uint64_t",
		[CTF_HEX] = "hex64_t",       [CTF_REAL] = "real64_t",
		[CTF_TEXT] = "string",       [CTF_EMPTY_TEXT] = "string",
		[CTF_REGISTERS] = "hex64_t",
	};
	// The underscore in front keeps every other name from being a keyword.
	static const char *const reserved[] = { "", "Bool", "Complex", "Imaginary" };
	CLEANUP(map_deinit) struct map taken = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++)
		claim_identifier(&taken, reserved[i]);
	buffer_put_text(out, "\tfields := struct {\n");
	for (unsigned position = 1; *shape != CTF_NO_TYPE; position++) {
		AUTO_FREE char *identifier = make_identifier(&taken, shape + 1, position);

		put_formatted(out, "\t\t%s _%s", types[(uint8_t)*shape], identifier);
		if (*shape == CTF_REGISTERS)
			put_formatted(out, "[%d]", SYSCALL_ARGUMENTS);
		buffer_put_text(out, ";\n");
		shape += strlen(shape) + 1;
	}
	buffer_put_text(out, "\t};\n");
	return shape + 1;
}

static void put_events(struct buffer *out, enum ctf_stream_kind kind,
		       const struct ctf_classes *classes)
{
	CLEANUP(buffer_deinit) struct buffer fields = { 0 };

	for (size_t id = 0; id < classes->by_id.count; id++) {
		const uint8_t *shape = classes->shapes.bytes + classes->by_id.items[id].start;

		fields.size = 0;
		buffer_put_text(out, "event {\n");
		put_setting(out, "name", put_fields(&fields, (const char *)shape));
		put_formatted(out, "\tid = %zu;\n\tstream_id = %u;\n", id, kind);
		buffer_put(out, fields.bytes, fields.size);
		buffer_put_text(out, "};\n\n");
	}
}

void ctf_metadata_put(struct buffer *out, enum ctf_domain domain, const struct trace_header *header,
		      uint64_t origin_ns, const struct ctf_classes classes[CTF_STREAM_KINDS])
{
	buffer_put_text(out, preamble);
	put_environment(out, domain, header);
	put_clock(out, header, origin_ns);
	buffer_put_text(out, event_header);
	for (enum ctf_stream_kind kind = CTF_ANY_CPU; kind < CTF_STREAM_KINDS; kind++) {
		if (kind == CTF_ONE_CPU && !classes[kind].by_id.count)
			continue;
		put_stream(out, domain, kind);
		put_events(out, kind, &classes[kind]);
	}
}
