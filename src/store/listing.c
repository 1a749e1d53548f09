/* The block that holds a routine's instructions. */
#include "store/code_reader.h"
