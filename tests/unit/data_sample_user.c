// A program into which the loader copies a variable of data_sample.so.
#include "data_sample.h"

extern struct pair {
	int key;
	char tag;
	double value;
} grid[3][5];

int _start(void);

int _start(void)
{
	return grid[0][0].key;
}

DATA(&grid[1][1].value, "grid[][].value");
