// Counts the words of a made-up text, and prints the commonest. It is slower than it should be.
// A trace shows why: same_word runs dozens of times for each find_word, because hash_word only
// adds up letters and so fills few buckets. `words --mix` uses a better hash, for comparison.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	TEXT_WORDS = 50000,
	VOCABULARY = 8000,
	BUCKETS = 4096,
	WORD_SIZE = 8
};

struct entry {
	char word[WORD_SIZE];
	int count;
	struct entry *next;
};

static struct entry entries[VOCABULARY];
static struct entry *buckets[BUCKETS];
static int entry_count;
static unsigned hash_factor = 1;

static unsigned roll(unsigned limit)
{
	static unsigned state = 1;

	state = state * 1664525 + 1013904223;
	return (state >> 8) % limit;
}

// As in a real text, a few words are common and most are rare.
static void next_word(char *word)
{
	unsigned number = roll(1 + roll(VOCABULARY));

	for (int syllable = 0; syllable < 3; syllable++, number /= 25) {
		*word++ = "klmnt"[number % 5];
		*word++ = "aeiou"[number / 5 % 5];
	}
	*word = '\0';
}

static unsigned hash_word(const char *word)
{
	unsigned hash = 0;

	while (*word)
		hash = hash * hash_factor + (unsigned char)*word++;
	return hash % BUCKETS;
}

static bool same_word(const struct entry *entry, const char *word)
{
	return strcmp(entry->word, word) == 0;
}

static struct entry *add_word(struct entry **bucket, const char *word)
{
	struct entry *entry = &entries[entry_count++];

	snprintf(entry->word, sizeof(entry->word), "%s", word);
	entry->next = *bucket;
	*bucket = entry;
	return entry;
}

static struct entry *find_word(const char *word)
{
	struct entry **bucket = &buckets[hash_word(word)];

	for (struct entry *entry = *bucket; entry; entry = entry->next) {
		if (same_word(entry, word))
			return entry;
	}
	return add_word(bucket, word);
}

static void count_words(void)
{
	char word[WORD_SIZE];

	for (int i = 0; i < TEXT_WORDS; i++) {
		next_word(word);
		find_word(word)->count++;
	}
}

static int compare_counts(const void *left, const void *right)
{
	return ((const struct entry *)right)->count - ((const struct entry *)left)->count;
}

static void print_commonest(void)
{
	qsort(entries, entry_count, sizeof(entries[0]), compare_counts);
	printf("%d different words; the commonest is \"%s\", %d times\n", entry_count,
	       entries[0].word, entries[0].count);
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "--mix") == 0)
		hash_factor = 31;
	count_words();
	print_commonest();
	return 0;
}
