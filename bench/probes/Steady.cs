// Prints the milliseconds that a fixed mix of calls, allocation and library work takes, once warm.
using System;
using System.Collections.Generic;
using System.Diagnostics;

static class Steady
{
    static long Fibonacci(int n) { return n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2); }

    static long Round()
    {
        var counts = new Dictionary<string, int>();
        for (int i = 0; i < 20000; i++) {
            string word = (i * 7919 % 1000).ToString();
            int count;
            counts.TryGetValue(word, out count);
            counts[word] = count + 1;
        }
        var words = new List<string>(counts.Keys);
        words.Sort((a, b) => string.CompareOrdinal(a, b));
        return words[0].Length + Fibonacci(26);
    }

    static int Main()
    {
        long sum = 0;
        for (var warming = Stopwatch.StartNew(); warming.ElapsedMilliseconds < 1000;)
            sum += Round();
        var watch = Stopwatch.StartNew();
        for (int round = 0; round < 500; round++)
            sum += Round();
        Console.WriteLine(watch.ElapsedMilliseconds);
        return sum > 0 ? 0 : 1;
    }
}
