fn main() -> std::process::ExitCode {
    summa::cli::main()
}
