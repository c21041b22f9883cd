// What may come next on a command line, found from the commands' own options and usage lines.
#pragma once

// `words` follow "weft", and the last is the one being typed. The first line is one of these:
//
//   words        each further line is a candidate, perhaps with a tab and a description
//   files N      the shell completes a path, after the word's first N bytes, as in --input=
//   folders N    likewise
//   users N      likewise
//   program N    another command line starts at word N, counting from 0
void print_candidates(char *const *words, int count);
