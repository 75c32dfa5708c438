// Runs on the page for a request without the cookie, and redirects to the console's random path if this
// browser has stored it. Other ports cannot read that path: unlike a cookie, storage belongs to one port.
{
  const root = localStorage.getItem("root");
  const page = location.pathname.split("/").pop();
  if (root && !location.pathname.startsWith(root) && !location.search.includes("token=")) {
    location.replace(root + page + location.search + location.hash);
  }
}
