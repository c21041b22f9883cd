// The parts of the probe's layout that the gate's assembly needs. home.h checks them.
#pragma once

#define THREAD_ID_LIMIT 0x400000 // the kernel's PID_MAX_LIMIT

#define WRITER_SHIFT 6 // writers and ring headers are both one cache line
#define WRITER_LIMIT 0
#define WRITER_SLOTS 8
#define WRITER_SEQUENCE 16
#define WRITER_MASK 24

#define SEQUENCE_SIGNATURE 0x53053053 // the one with which glibc registers

// From the first writer to the table of rings by cached thread id, and to the first ring header.
#define WRITERS_TO_BY_KEY 0x20000
#define WRITERS_TO_HEADS 0x1421000

// From the probe's start to the futex that holds the recorder's thread id while it lives.
#define HOME_TO_RECORDER 0x1859000
#define FUTEX_OWNER_MASK 0x3fffffff

// From the gate's return address to the pushed word, and to the stub's own stack pointer.
#define STUB_WORD 8
#define STUB_STACK 144
