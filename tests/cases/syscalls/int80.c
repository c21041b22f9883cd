// A 64-bit program makes two 32-bit system calls with int 0x80, which have their
// own numbers and argument registers. Needs a kernel with 32-bit emulation.
// Right answer: access and dup, not the 64-bit calls dup2 and socket.
// syscall: access\(.*/dev/\./null.*\) *= 0
// syscall: dup\(.*777.*\) *= -1 EBADF
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ACCESS_32 = 33,
	DUP_32 = 41
};

static int call32(int number, long first, long second)
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(first), "c"(second)
			 : "r8", "r9", "r10", "r11", "memory");
	return number;
}

int main(void)
{
	char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	int good = call32(ACCESS_32, (long)memcpy(low, "/dev/./null", sizeof("/dev/./null")), 0) ==
			   0 &&
		   call32(DUP_32, 777, 0) == -EBADF;

	puts(good ? "ok" : "FAIL");
	return !good;
}
