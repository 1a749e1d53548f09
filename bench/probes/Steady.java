import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Calls, allocation and collections. Prints the milliseconds that they take once they are warm. */
public class Steady {
    static volatile int sink;

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void round() {
        Map<String, Integer> counts = new TreeMap<>();
        for (int i = 0; i < 10_000; i++) {
            counts.merge("word" + i * 7919 % 3001, 1, Integer::sum);
        }
        List<String> words = new ArrayList<>(counts.keySet());
        words.sort((a, b) -> Integer.compare(a.hashCode(), b.hashCode()));
        sink = String.join(" ", words).length() + fibonacci(25);
    }

    static long millisOf(int rounds) {
        long start = System.nanoTime();
        for (int i = 0; i < rounds; i++) {
            round();
        }
        return (System.nanoTime() - start) / 1_000_000;
    }

    public static void main(String[] arguments) {
        millisOf(500);
        System.out.println(millisOf(500));
    }
}
