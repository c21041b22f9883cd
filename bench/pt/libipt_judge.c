// What libipt makes of a stream.
//
//   libipt_judge MODE STREAM MTC_PERIOD TSC_TICKS CRYSTAL_TICKS NOMINAL_RATIO [MAPPING]...
//
//   instructions  writes each address, as 8 bytes
//   hash          prints their hash in place of that; see recording.py
//   blocks        runs the block decoder, and prints the number of instructions
//   times         needs no code, and prints "OFFSET TSC" for each TSC, MTC and CYC packet
//
// A MAPPING is five arguments: the number of instructions before it, ADDRESS, SIZE, OFFSET and
// FILE. The first error ends it, with status 1.
#include <err.h>
#include <fcntl.h>
#include <intel-pt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	FIRST_MAPPING = 7,
	MAPPING_WORDS = 5,
	PACKET_SIZE_MAX = 16
};

struct mappings {
	char **next;
	uint64_t due; // the count of instructions at which the next one is added
	struct pt_image_section_cache *cache;
};

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 0);
}

static int check(int status, const char *what)
{
	if (status < 0)
		errx(1, "%s: %s", what, pt_errstr(pt_errcode(status)));
	return status;
}

static void *check_made(void *object)
{
	if (!object)
		errx(1, "out of memory, or bad settings");
	return object;
}

static void check_end(int status, uint64_t offset, uint64_t count)
{
	if (status != -pte_eos)
		errx(1, "at offset %lu, after %lu instructions: %s", offset, count,
		     pt_errstr(pt_errcode(status)));
}

static void add_mappings(struct mappings *mappings, struct pt_image *image, uint64_t count)
{
	char **words = mappings->next;

	for (; *words && number(words[0]) <= count; words += MAPPING_WORDS) {
		int section = check(pt_iscache_add_file(mappings->cache, words[4], number(words[3]),
							number(words[2]), number(words[1])),
				    words[4]);

		check(pt_image_add_cached(image, mappings->cache, section, NULL), words[4]);
	}
	mappings->next = words;
	mappings->due = *words ? number(words[0]) : UINT64_MAX;
}

// Returns their hash. `out` may be NULL.
static uint64_t write_instructions(const struct pt_config *config, struct mappings *mappings,
				   FILE *out)
{
	struct pt_insn_decoder *decoder = check_made(pt_insn_alloc_decoder(config));
	int status = pt_insn_sync_forward(decoder);
	uint64_t count = 0, offset = 0, hash = 0;

	while (status >= 0) {
		struct pt_insn instruction = { .iclass = ptic_error };
		struct pt_event event;

		if (count >= mappings->due)
			add_mappings(mappings, pt_insn_get_image(decoder), count);
		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &instruction, sizeof(instruction));
		if (instruction.iclass == ptic_error)
			continue;
		count++;
		hash = (hash ^ instruction.ip) * 0x100000001b3;
		if (out)
			fwrite_unlocked(&instruction.ip, sizeof(instruction.ip), 1, out);
	}
	pt_insn_get_offset(decoder, &offset);
	check_end(status, offset, count);
	return hash;
}

static void count_in_blocks(const struct pt_config *config, struct mappings *mappings)
{
	struct pt_block_decoder *decoder = check_made(pt_blk_alloc_decoder(config));
	int status = pt_blk_sync_forward(decoder);
	uint64_t count = 0, offset = 0;

	while (status >= 0) {
		struct pt_block block;
		struct pt_event event;

		if (count >= mappings->due)
			add_mappings(mappings, pt_blk_get_image(decoder), count);
		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		block.ninsn = 0;
		status = pt_blk_next(decoder, &block, sizeof(block));
		count += block.ninsn;
	}
	pt_blk_get_offset(decoder, &offset);
	check_end(status, offset, count);
	printf("%lu\n", count);
}

static void add_ip(struct pt_encoder *out, enum pt_packet_type type, uint64_t ip)
{
	struct pt_packet packet = { .type = type, .payload.ip = { pt_ipc_sext_48, ip } };

	check(pt_enc_next(out, &packet), "encoding");
}

static bool tells_time(enum pt_packet_type type)
{
	return type == ppt_tsc || type == ppt_mtc || type == ppt_cyc;
}

static bool bears_on_time(enum pt_packet_type type)
{
	return tells_time(type) || type == ppt_tma || type == ppt_cbr || type == ppt_ovf ||
	       type == ppt_psb || type == ppt_psbend;
}

// libipt tells the time only at a branch. So this copies the packets that bear on time, and follows
// each that tells it with a TIP to that packet's offset. In a PSB+ only the last gets one.
static void copy_timing(const struct pt_config *config, struct pt_encoder *out)
{
	struct pt_packet_decoder *in = check_made(pt_pkt_alloc_decoder(config));
	uint64_t offset = 0, untold = 0;
	struct pt_packet packet;
	bool in_header = false;
	int status = pt_pkt_sync_forward(in);

	while (status >= 0) {
		pt_pkt_get_offset(in, &offset);
		status = pt_pkt_next(in, &packet, sizeof(packet));
		if (status < 0 || !bears_on_time(packet.type))
			continue;
		check(pt_enc_next(out, &packet), "encoding");
		if (packet.type == ppt_psb || packet.type == ppt_psbend || packet.type == ppt_ovf)
			in_header = packet.type == ppt_psb;
		if (packet.type == ppt_ovf)
			add_ip(out, ppt_fup, 1);
		if (tells_time(packet.type))
			untold = offset;
		if (untold && !in_header) {
			add_ip(out, ppt_tip, untold);
			untold = 0;
		}
	}
	check_end(status, offset, 0);
}

static void print_times(const struct pt_config *config)
{
	size_t room = (size_t)(config->end - config->begin) * PACKET_SIZE_MAX;
	struct pt_config copy = *config;
	uint64_t offset = 0, tsc;

	copy.begin = check_made(malloc(room));
	copy.end = copy.begin + room;
	struct pt_encoder *encoder = check_made(pt_alloc_encoder(&copy));

	copy_timing(config, encoder);
	pt_enc_get_offset(encoder, &offset);
	copy.end = copy.begin + offset;
	struct pt_query_decoder *decoder = check_made(pt_qry_alloc_decoder(&copy));
	int status = pt_qry_sync_forward(decoder, &offset);

	while (status >= 0) {
		struct pt_event event;

		if (status & pts_event_pending) {
			status = pt_qry_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_qry_indirect_branch(decoder, &offset);
		if (status >= 0 && !pt_qry_time(decoder, &tsc, NULL, NULL))
			printf("%lu %lu\n", offset, tsc);
	}
	check_end(status, offset, 0);
}

static struct pt_config configure(char **argv)
{
	struct pt_config config = {
		.size = sizeof(config),
		.mtc_freq = (uint8_t)number(argv[3]),
		.cpuid_0x15_ebx = (uint32_t)number(argv[4]),
		.cpuid_0x15_eax = (uint32_t)number(argv[5]),
		.nom_freq = (uint8_t)number(argv[6]),
	};
	int fd = open(argv[2], O_RDONLY | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file))
		err(1, "%s", argv[2]);
	config.begin = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (config.begin == MAP_FAILED)
		err(1, "%s", argv[2]);
	config.end = config.begin + file.st_size;
	return config;
}

int main(int argc, char **argv)
{
	if (argc < FIRST_MAPPING || (argc - FIRST_MAPPING) % MAPPING_WORDS)
		errx(2, "bad usage: see the head of libipt_judge.c");
	struct pt_config config = configure(argv);
	struct mappings mappings = { .next = argv + FIRST_MAPPING,
				     .cache = check_made(pt_iscache_alloc(NULL)) };

	// Otherwise libipt unmaps files, and forgets their blocks, as it goes from one to another.
	check(pt_iscache_set_limit(mappings.cache, UINT64_MAX), "the cache");
	if (!strcmp(argv[1], "instructions"))
		write_instructions(&config, &mappings, stdout);
	else if (!strcmp(argv[1], "hash"))
		printf("%lu\n", write_instructions(&config, &mappings, NULL));
	else if (!strcmp(argv[1], "blocks"))
		count_in_blocks(&config, &mappings);
	else if (!strcmp(argv[1], "times"))
		print_times(&config);
	else
		errx(2, "no mode is called %s", argv[1]);
	return fflush(stdout) != 0;
}
