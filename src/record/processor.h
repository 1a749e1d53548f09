/* What a reader of the result should know of the processor. */
#pragma once

/* NULL if the system does not say. The caller frees it. */
char *processor_name(void);

/* Of the widest vectors on which it does floating-point work. */
int processor_vector_bits(void);
