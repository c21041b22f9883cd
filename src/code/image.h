// A file, or the kernel with its modules, as code that a recording ran: its bytes and functions.
// Addresses are the file's own, before any load bias; the kernel's are those at which it ran.
// Any number of threads may use an image at once. All that it returns lasts as long as it does.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct code_image;
struct elf_file;
struct loaded_code;

struct code_module {
	const char *name, *path; // as the recording knew it
	const char *build_id;    // hex, or NULL
	bool is_kernel;
};

struct code_function {
	uint64_t address;   // its entry
	const char *symbol; // as in the file, or NULL if it has none
	const struct code_module *module;
	struct code_image *image;
	uint32_t serial; // counts from 0, among the functions that one finder's images have given
			 // out
};

// A run of addresses that all belong to the same function, or all to none.
struct code_span {
	uint64_t start, end;
	// For a .cold part, the function that it is part of, if its name tells; otherwise a
	// function of its own. NULL where no symbol or unwind entry covers the run.
	const struct code_function *function;
	bool is_part;    // it is jumped to, and never called
	bool is_linkage; // PLT stubs, which have no function
};

// Every address has one, even in an image whose file is missing.
struct code_span code_image_span(struct code_image *image, uint64_t address);

// Stands for the code at `address` that no span names. With `is_entry` it is a nameless function
// that starts there, and otherwise the one "[unknown]" of its module. Spans do not change.
const struct code_function *code_image_nameless(struct code_image *image, uint64_t address,
						bool is_entry);

// Returns how many of the `wanted` bytes at `address` are there, up to the first that is not.
size_t code_image_bytes(struct code_image *image, uint64_t address, size_t wanted,
			const uint8_t **bytes);

// Why there are no bytes at `address`, for a gap: "/usr/lib/libc.so.6 was not found", or "... has
// another build id". It names no address, so that equal causes have equal pointers.
const char *code_image_absence(struct code_image *image, uint64_t address);

// Where an exception lands that passes through the call which returns to `return_address`, or 0.
uint64_t code_image_landing_pad(struct code_image *image, uint64_t return_address);

// Gives the file and its unwind rules, for `backtrace_walk`. False if it has no such code. While
// they are in use, no other thread may use the image.
bool code_image_unwinding(struct code_image *image, struct loaded_code *code);

// A run of addresses that all belong to the same variable, or all to none.
struct code_datum {
	uint64_t start, end;
	const char *symbol; // as in the file, or NULL
	const struct code_module *module;
};

struct code_datum code_image_datum(struct code_image *image, uint64_t address);

// The file, of whatever CPU, for reading its DWARF; or NULL. It is for the thread that uses the
// catalog. The first call can be slow.
struct elf_file *code_image_dwarf(struct code_image *image);

const struct code_module *code_image_module(const struct code_image *image);

// Counts from 0, among one finder's images.
uint32_t code_image_serial(const struct code_image *image);
