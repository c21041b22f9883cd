// One CTF event while it is being made. Its class is not declared beforehand: it follows from the
// name and the fields that were put, so a value that is unknown is simply left out.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "syscalls/describe.h"

enum ctf_type {
	CTF_NO_TYPE,
	CTF_FLAG,
	CTF_INT,
	CTF_SIGNED,
	CTF_UNSIGNED,
	CTF_HEX,
	CTF_REAL, // the bits of a double
	CTF_TEXT,
	// For an empty string, babeltrace2 2.0 shows the text of an earlier event of the same
	// class.
	CTF_EMPTY_TEXT,
	CTF_REGISTERS, // SYSCALL_ARGUMENTS of them
};

// All zeroes is the empty record. Names and text may hold any bytes.
struct ctf_record {
	// For each field its type, its name and a NUL. Then CTF_NO_TYPE, the event's name and a
	// NUL.
	struct buffer shape;
	struct buffer payload;
};

void ctf_record_clear(struct ctf_record *record);
void ctf_record_deinit(struct ctf_record *record);

// Comes after the last field.
void ctf_record_name(struct ctf_record *record, const char *first, const char *second);

void ctf_put_number(struct ctf_record *record, const char *name, enum ctf_type type, uint64_t bits);
void ctf_put_registers(struct ctf_record *record, const char *name, const uint64_t *registers);
void ctf_put_text(struct ctf_record *record, const char *name, const char *text);

// Text in a field called NAME + SUFFIX, which says more about the field NAME.
void ctf_put_note(struct ctf_record *record, const char *name, const char *suffix,
		  const char *bytes, size_t size);
// Does nothing if `mark` is NULL.
void ctf_put_mark(struct ctf_record *record, const char *name, const char *mark);
void ctf_put_capture_mark(struct ctf_record *record, const char *name, enum capture_state state);

// Puts a field of a user's BPF program into `record`.
argument_visitor ctf_put_user_field;
