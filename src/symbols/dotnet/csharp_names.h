/* From the names that compilers give in an assembly to those of the source, for .NET and Mono. */
#pragma once

#include "symbols/jit/spelling.h"

/* Sets the function, as in "Shop.Basket<>.Weigh.{lambda#0}", and the signature. Nested types are
 * joined by "+" or "/". `parameters` is without its parentheses. */
void csharp_spell_method(const char *type, const char *method, const char *parameters,
                         GStringChunk *text, JitSpelling *out);

/* The first of `stops` that is within no brackets of any kind; or else the text's end. */
const char *csharp_find_outside(const char *text, const char *stops);
