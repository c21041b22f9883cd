"""Reads an x86-64 kernel module's file, and finds the bytes that loading it may change."""
import lzma
import struct
from collections import namedtuple

Section = namedtuple("Section", "name type flags address offset size link info align entry_size")
Symbol = namedtuple("Symbol", "name type section value size")
Function = namedtuple("Function", "name code fixed")

SHT_RELA, STT_FUNC = 4, 2
RELOCATION_WIDTHS = {1: 8, 2: 4, 4: 4, 10: 4, 11: 4, 24: 8}

# Tables of sites that the kernel patches: the size of an entry, and how many bytes it rewrites.
FIXED_SITES = {"__mcount_loc": (8, 5), ".return_sites": (4, 5), ".static_call_sites": (8, 5),
               ".smp_locks": (4, 1), ".ibt_endbr_seal": (4, 4)}


class ModuleFile:
    def __init__(self, path):
        self.bytes = path.read_bytes()
        if path.suffix == ".xz":
            self.bytes = lzma.decompress(self.bytes)
        table, count, names = struct.unpack_from("<40xQ12xHH", self.bytes)
        sections = [Section(*struct.unpack_from("<IIQQQQIIQQ", self.bytes, table + 64 * index))
                    for index in range(count)]
        self.sections = [section._replace(name=self.string(sections[names], section.name))
                         for section in sections]
        symbols = self.named(".symtab")
        self.symbols = [
            Symbol(self.string(self.sections[symbols.link], name), info & 15, *rest)
            for name, info, *rest in struct.iter_unpack("<IBxHQQ", self.contents(symbols))]

    def string(self, section, offset):
        start = section.offset + offset
        return self.bytes[start:self.bytes.index(0, start)].decode()

    def named(self, name):
        return next(section for section in self.sections if section.name == name)

    def contents(self, section):
        return self.bytes[section.offset:section.offset + section.size]

    def build_id(self):
        return self.contents(self.named(".note.gnu.build-id"))[16:].hex()

    def patch_length(self, table, relocations, at, code):
        """How many bytes of `code` the entry at offset `at` patches; 0 if none starts there."""
        if table.name in FIXED_SITES:
            entry_size, length = FIXED_SITES[table.name]
            return length if at % entry_size == 0 else 0
        if table.name == "__jump_table" and at % 16 == 0:
            return 2 if code[0] in (0x66, 0xeb) else 5
        if table.name == ".retpoline_sites":
            return 6 if code[0] in (0x0f, 0x2e) else 5
        if table.name == ".parainstructions":
            return self.contents(table)[at + 9]
        if table.name == ".altinstructions":
            # An entry has two addresses, and ends in the lengths of the site and the replacement.
            entry_size = table.size // (relocations // 2)
            return self.contents(table)[at + entry_size - 2] if at % entry_size == 0 else 0
        return 0

    def changing_bytes(self):
        """The (section's index, offset) of each byte that is relocated or patched."""
        changing = set()
        for section in self.sections:
            if section.type != SHT_RELA:
                continue
            table = self.sections[section.info]
            relocations = list(struct.iter_unpack("<QIIq", self.contents(section)))
            for at, kind, index, addend in relocations:
                changing |= {(section.info, at + i) for i in range(RELOCATION_WIDTHS[kind])}
                target = self.symbols[index]
                if not 0 < target.section < len(self.sections):
                    continue
                site = target.value + addend
                start = self.sections[target.section].offset + site
                length = self.patch_length(table, len(relocations), at, self.bytes[start:start + 1])
                changing |= {(target.section, site + i) for i in range(length)}
        return changing

    def functions(self):
        """Those that stay loaded, each with the offsets of its bytes that never change."""
        changing = self.changing_bytes()
        for symbol in self.symbols:
            if symbol.type != STT_FUNC or not symbol.size or symbol.name.startswith("__pfx_"):
                continue
            section = self.sections[symbol.section]
            if not section.name.startswith(".init"):
                code = self.contents(section)[symbol.value:symbol.value + symbol.size]
                yield Function(symbol.name, code, [
                    at for at in range(symbol.size)
                    if (symbol.section, symbol.value + at) not in changing])
