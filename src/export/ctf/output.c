#include "export/ctf/output.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "export/sink.h"
#include "trace/event.h"

#define PACKET_MAGIC 0xc1fc1fc1

enum {
	PACKET_SIZE = 64 * 1024, // a packet ends with the event that passes this
	EXTENDED_ID = UINT16_MAX,
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structs below are written as is");

struct __attribute__((packed)) packet_head {
	uint32_t magic, stream_id;
	uint64_t begin_ns, end_ns;
	uint64_t content_bits, packet_bits;
	uint64_t sequence, discarded;
	uint32_t cpu; // only in CTF_ONE_CPU
};

struct __attribute__((packed)) compact_head {
	uint16_t id;
	uint32_t time_ns;
	int32_t pid, tid;
};

struct __attribute__((packed)) extended_head {
	uint16_t escape;
	uint32_t id;
	uint64_t time_ns;
	int32_t pid, tid;
};

// A file is opened for each packet, since a machine may have more CPUs than weft has descriptors.
struct error *ctf_append(struct private_folder *folder, const char *name, struct buffer bytes)
{
	AUTO_CLOSE int fd = -1;

	TRY(private_folder_append(folder, name, &fd));
	return sink_finish(&(struct sink){ .pending = bytes, .fd = fd }, folder->path);
}

static void append(struct ctf_output *output, const char *file, struct buffer bytes)
{
	AUTO_FREE char *name = xasprintf("%s/%s", ctf_domain_name(output->domain), file);

	if (!output->error)
		output->error = ctf_append(output->folder, name, bytes);
}

void ctf_output_init(struct ctf_output *output, struct private_folder *folder,
		     enum ctf_domain domain)
{
	*output = (struct ctf_output){
		.folder = folder,
		.domain = domain,
		.error = private_folder_add_folder(folder, ctf_domain_name(domain)),
	};
}

void ctf_output_deinit(struct ctf_output *output)
{
	for (size_t i = 0; i < CTF_STREAM_KINDS; i++)
		ctf_classes_deinit(&output->classes[i]);
	buffer_deinit(&output->any_cpu.packet);
	VECTOR_FOR_EACH(stream, &output->cpus)
		buffer_deinit(&stream->packet);
	VECTOR_DEINIT(&output->cpus);
	error_free(output->error);
}

static enum ctf_stream_kind kind_of(uint32_t cpu)
{
	return cpu < CTF_CPUS_MAX ? CTF_ONE_CPU : CTF_ANY_CPU;
}

static struct ctf_stream *stream_of(struct ctf_output *output, uint32_t cpu)
{
	if (kind_of(cpu) == CTF_ANY_CPU)
		return &output->any_cpu;
	if (cpu >= output->cpus.count) {
		VECTOR_RESERVE(&output->cpus, cpu + 1);
		output->cpus.count = cpu + 1;
	}
	return &output->cpus.items[cpu];
}

static size_t head_size(uint32_t cpu)
{
	return kind_of(cpu) == CTF_ONE_CPU ? sizeof(struct packet_head)
					   : offsetof(struct packet_head, cpu);
}

static void open_packet(struct ctf_stream *stream, uint32_t cpu, uint64_t time_ns)
{
	buffer_put(&stream->packet, &(struct packet_head){ 0 }, head_size(cpu));
	stream->begin_ns = stream->end_ns = time_ns;
}

static void close_packet(struct ctf_output *output, uint32_t cpu)
{
	struct ctf_stream *stream = stream_of(output, cpu);
	char file[32] = "channel0";

	if (!stream->packet.size)
		return;

	const struct packet_head head = {
		.magic = PACKET_MAGIC,
		.stream_id = kind_of(cpu),
		.begin_ns = stream->begin_ns,
		.end_ns = stream->end_ns,
		.content_bits = 8 * stream->packet.size,
		.packet_bits = 8 * stream->packet.size,
		.sequence = stream->sequence++,
		.discarded = stream->discarded,
		.cpu = cpu,
	};

	memcpy(stream->packet.bytes, &head, head_size(cpu));
	if (kind_of(cpu) == CTF_ONE_CPU)
		snprintf(file, sizeof(file), "channel1_%u", cpu);
	append(output, file, stream->packet);
	stream->packet.size = 0;
}

// A reader can restore a short time only if it has wrapped at most once since the last.
static void put_event_head(struct ctf_stream *stream, uint32_t id, const struct ctf_place *place)
{
	if (id < EXTENDED_ID && place->time_ns - stream->end_ns <= UINT32_MAX)
		buffer_put(&stream->packet,
			   &(struct compact_head){ (uint16_t)id, (uint32_t)place->time_ns,
						   place->pid, place->tid },
			   sizeof(struct compact_head));
	else
		buffer_put(&stream->packet,
			   &(struct extended_head){ EXTENDED_ID, id, place->time_ns, place->pid,
						    place->tid },
			   sizeof(struct extended_head));
	buffer_put_string(&stream->packet, place->name);
	stream->end_ns = place->time_ns;
}

void ctf_output_put(struct ctf_output *output, const struct ctf_place *place,
		    struct ctf_record *record)
{
	struct ctf_stream *stream = stream_of(output, place->cpu);
	uint32_t id = 0;

	if (!output->error)
		output->error =
			ctf_classes_find(&output->classes[kind_of(place->cpu)], record, &id);
	if (!stream->packet.size)
		open_packet(stream, place->cpu, place->time_ns);
	put_event_head(stream, id, place);
	buffer_put(&stream->packet, record->payload.bytes, record->payload.size);
	ctf_record_clear(record);
	if (stream->packet.size >= PACKET_SIZE)
		close_packet(output, place->cpu);
}

static void put_placeholder(struct ctf_output *output, const struct ctf_place *place)
{
	CLEANUP(ctf_record_deinit) struct ctf_record record = { 0 };

	ctf_put_number(&record, "weft_inferred", CTF_FLAG, true);
	ctf_record_name(&record, "weft:start", "");
	ctf_output_put(output, place, &record);
}

// Readers find a loss by comparing a packet with the one before, and date it between their ends.
// So it gets a packet of its own, which must not be the first. Nor may any packet be empty: Trace
// Compass reads no further.
void ctf_output_put_loss(struct ctf_output *output, const struct ctf_place *place,
			 struct ctf_record *record, uint64_t lost)
{
	struct ctf_stream *stream = stream_of(output, place->cpu);

	if (!stream->sequence && !stream->packet.size)
		put_placeholder(output, place);
	close_packet(output, place->cpu);
	if (lost == LOST_UNKNOWN)
		stream->sequence++;
	else
		stream->discarded += lost;
	ctf_output_put(output, place, record);
	close_packet(output, place->cpu);
}

struct error *ctf_output_finish(struct ctf_output *output, const struct trace_header *header,
				uint64_t origin_ns)
{
	CLEANUP(buffer_deinit) struct buffer metadata = { 0 };

	close_packet(output, CTF_NO_CPU);
	for (uint32_t cpu = 0; cpu < output->cpus.count; cpu++)
		close_packet(output, cpu);
	ctf_metadata_put(&metadata, output->domain, header, origin_ns, output->classes);
	append(output, "metadata", metadata);
	return TAKE(output->error);
}
