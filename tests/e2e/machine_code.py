"""Makes up functions that are hard to patch, and works out what running them must do.

They are full of one-byte instructions, short jumps and exits, with little or no padding. Their
state is %eax, the carry flag, which lives on through calls and returns, and %edi, which bounds
the loops.
"""
import random

MASK = 0xffffffff
FUEL = 6
GROUP_SIZE = 8

# Each takes %eax and the carry, and gives them back.
SIMPLE = {
    "nop": lambda a, c: (a, c),
    "cltd": lambda a, c: (a, c),
    "cmc": lambda a, c: (a, 1 - c),
    "inc %eax": lambda a, c: (a + 1, c),
    "not %eax": lambda a, c: (~a, c),
    "rol %eax": lambda a, c: (a << 1 | a >> 31, a >> 31),
    "adc $77, %eax": lambda a, c: (a + 77 + c, (a + 77 + c) >> 32),
    "bt $2, %eax": lambda a, c: (a, a >> 2 & 1),
    "sub $0x9e3779b9, %eax": lambda a, c: (a - 0x9e3779b9, int(a < 0x9e3779b9)),
    "add number(%rip), %eax": lambda a, c: (a + 0x87654321, (a + 0x87654321) >> 32),
    "movabs $1 << 40, %rcx": lambda a, c: (a, c),
    "mov %eax, -8(%rsp); mov -8(%rsp), %eax": lambda a, c: (a, c),
}

# {0} is the first operand: a block's label, or a function's name.
FORMS = {
    "call": "push %rcx; .cfi_adjust_cfa_offset 8; call {0}; pop %rcx; .cfi_adjust_cfa_offset -8",
    "bare call": "call {0}",
    "pointer call": "call *{0}.pointer(%rip)",
    "if": "jc {0}",
    "loop": "dec %edi; jg {0}",
    "tail if": "jc {0}",
    "return": "ret",
    "jump": "jmp {0}",
    "tail": "jmp {0}",
    "pointer tail": "lea {0}(%rip), %rdx; jmp *%rdx",
    "goto": "jmp *9f(%rip); .pushsection .data; .p2align 3; 9: .quad {0}; .popsection",
    "switch": "mov %eax, %edx; and $1, %edx; lea 9f(%rip), %rcx; movslq (%rcx, %rdx, 4), %rdx;"
              "add %rcx, %rdx; stc; jmp *%rdx;"
              ".pushsection .rodata; .p2align 2; 9: .long {0} - 9b, {1} - 9b; .popsection",
}
CALLS = ("call", "bare call", "pointer call")
TAIL_CALLS = ("tail", "tail if", "pointer tail")
FINAL = ("return", "jump", "tail", "pointer tail", "goto", "switch")


def made_up_ending(dice, earlier, index, block_count, callees):
    later = range(index + 1, block_count)
    kinds = ["return"] * 2
    if later:
        kinds += ["if"] * 4 + ["loop", "loop", "jump", "goto", "switch"]
    if callees:
        kinds += ["tail", "pointer tail"] + ["tail if"] * bool(later)
    kind = dice.choice(kinds)
    if kind in TAIL_CALLS:
        return kind, dice.choice(callees)
    if kind == "loop":
        return kind, dice.choice([*earlier, index])
    return (kind,) if kind == "return" else (kind, dice.choice(later), dice.choice(later))


def made_up_blocks(dice, callees):
    """Return the blocks that can be reached, by number."""
    count = dice.randint(1, 7)
    blocks, reached = {}, {0}
    for index in range(count):
        if index not in reached:
            continue
        steps = [(dice.choice(CALLS), dice.choice(callees)) if callees and dice.random() < 0.2
                 else (dice.choice(list(SIMPLE)),) for _ in range(dice.randint(0, 3))]
        ending = kind, *operands = made_up_ending(dice, blocks, index, count, callees)
        blocks[index] = [*steps, ending]
        if kind not in TAIL_CALLS:
            reached.update(operands[:2 if kind == "switch" else 1])
        if kind not in FINAL:
            reached.add(index + 1)
    return blocks


class Program:
    def __init__(self, seed, count):
        self.dice = dice = random.Random(seed)
        names = [f"f{number}" for number in range(count)]
        self.functions = {
            name: made_up_blocks(dice, names[number + 1:(number // GROUP_SIZE + 1) * GROUP_SIZE])
            for number, name in enumerate(names)}

    def function_text(self, name):
        """The last block may become a .cold part, and the one before may end the hot part."""
        blocks = self.functions[name]
        *hot, last = blocks
        is_split = hot and blocks[hot[-1]][-1][0] in FINAL and self.dice.random() < 0.5
        is_split = is_split and all(step[0] not in ("goto", "switch", "loop")
                                    for block in blocks.values() for step in block)
        lines = [f".text; .p2align {self.dice.choice([0, 0, 2, 4])}",
                 f".type {name}, @function; {name}: .cfi_startproc"]
        lines += ["endbr64"] * (self.dice.random() < 0.1)
        for index, block in blocks.items():
            if is_split and index == last:
                lines += [f".cfi_endproc; .size {name}, . - {name}; .section .text.unlikely"]
                lines += [f".type {name}.cold, @function; {name}.cold: .cfi_startproc"]
            lines.append(f".L{name}.{index}:")
            for kind, *operands in block:
                labels = [f".L{name}.{each}" if isinstance(each, int) else each
                          for each in operands]
                lines.append(FORMS.get(kind, kind).format(*labels))
        part = name + ".cold" * bool(is_split)
        return [*lines, f".cfi_endproc; .size {part}, . - {part}"]

    def assembly(self):
        """`run(number, value)` calls a function, and returns %eax."""
        lines = [line for name in self.functions for line in self.function_text(name)]
        lines += [".data; number: .long 0x87654321; .p2align 3; functions:"]
        lines += [f"{name}.pointer: .quad {name}" for name in self.functions]
        lines += [".text; .globl run; run: lea functions(%rip), %rdx; mov (%rdx, %rdi, 8), %rdx",
                  f"mov %esi, %eax; mov ${FUEL}, %edi; clc; jmp *%rdx",
                  '.section .note.GNU-stack, "", @progbits']
        return "\n".join(lines) + "\n"

    def run(self, name, value):
        """Return %eax, and each entry and exit as (name, how)."""
        self.eax, self.carry, self.fuel, self.events = value, 0, FUEL, []
        self.call(name)
        return self.eax, self.events

    def call(self, name):
        while name:
            self.events.append((name, "enter"))
            step = 0
            while isinstance(step, int):
                step = self.run_block(self.functions[name][step], step)
            self.events.append((name, "tail" if step else "return"))
            name = step

    def run_block(self, block, index):
        """Return the next block, the function that is tail-called, or None."""
        *steps, (kind, *operands) = block
        for step in steps:
            if step[0] in CALLS:
                self.call(step[1])
            else:
                self.eax, self.carry = SIMPLE[step[0]](self.eax, self.carry)
                self.eax &= MASK
        self.fuel -= kind == "loop"
        if kind == "switch":
            self.carry = 1
            return operands[self.eax & 1]
        is_taken = kind in FINAL or (self.fuel > 0 if kind == "loop" else self.carry)
        return (operands or [None])[0] if is_taken else index + 1
