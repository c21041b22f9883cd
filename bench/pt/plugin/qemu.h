// The part of QEMU's plugin interface, version 1, that is used here. Debian ships no header.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct qemu_plugin_tb;
struct qemu_plugin_insn;

enum {
	QEMU_CALLBACK_READS_NO_REGISTERS
};

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin,
					   void (*translated)(uint64_t plugin,
							      struct qemu_plugin_tb *block));
// The callback runs before the instruction does.
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_plugin_insn *instruction,
					    void (*reached)(unsigned cpu, void *context), int flags,
					    void *context);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin,
					  void (*entered)(uint64_t plugin, unsigned cpu,
							  int64_t number, uint64_t, uint64_t,
							  uint64_t, uint64_t, uint64_t, uint64_t,
							  uint64_t, uint64_t));
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin,
					      void (*returned)(uint64_t plugin, unsigned cpu,
							       int64_t number, int64_t result));
// Soon forgets all callbacks and translations, and then calls `done`.
void qemu_plugin_reset(uint64_t plugin, void (*done)(uint64_t plugin));

size_t qemu_plugin_tb_n_insns(const struct qemu_plugin_tb *block);
struct qemu_plugin_insn *qemu_plugin_tb_get_insn(const struct qemu_plugin_tb *block, size_t index);
const void *qemu_plugin_insn_data(const struct qemu_plugin_insn *instruction);
size_t qemu_plugin_insn_size(const struct qemu_plugin_insn *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_plugin_insn *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_plugin_insn *instruction);
uint64_t qemu_plugin_start_code(void);
