/* One thread spins three calls deep, in a monitor that another waits for. */
public class Nest {
    static volatile int progress;

    static void inner() {
        for (int i = 0; i < 1000000; i++) progress++;
    }

    static void middle() {
        inner();
    }

    static synchronized void outer() {
        while (true) middle();
    }

    public static void main(String[] arguments) {
        new Thread(Nest::outer, "rival").start();
        outer();
    }
}
