// gcc describes a lambda inside its function, and gives a place only to its class.
int outer(int value)
{
	auto inner = [value] { return value + 1; };

	return inner();
}
